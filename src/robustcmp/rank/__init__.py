"""`rank`: put many candidates in order, and say which of them may be the best."""

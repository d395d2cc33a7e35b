"""`compare`: pair the states of two sides, judge each pair, and report on them."""

"""From judged rows to what they mean together: the first line and the gates."""

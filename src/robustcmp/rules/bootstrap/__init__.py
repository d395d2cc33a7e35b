"""The default rule: an interval for the change, held against a margin."""

"""From the runs of two sides to a verdict."""

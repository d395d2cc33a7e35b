"""From the measurements of a pair to a verdict and its reason."""

"""Many results in order, and the changes in them."""

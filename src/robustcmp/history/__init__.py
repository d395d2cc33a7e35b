"""`record` and `history`: keep results in a store, and find the changes in them."""

"""`show`: describe one result by itself."""

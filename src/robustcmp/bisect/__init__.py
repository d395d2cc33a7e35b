"""Finding the commits that changed a time."""

"""The Report and the public functions, one a file."""

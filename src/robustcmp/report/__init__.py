"""The Report, and every way to show or store it. Nothing here judges a row."""

"""A history as text, for a terminal and for GitHub, and as data."""

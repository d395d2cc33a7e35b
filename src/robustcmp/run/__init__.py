"""Running benchmark programs until their rows are settled."""

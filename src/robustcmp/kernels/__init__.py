"""What a state launches on the GPU, and how that changed."""

"""Which file, device and state meets which."""

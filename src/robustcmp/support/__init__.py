"""Plumbing that knows nothing of benchmarks: files, quantities as text, and escaping."""

"""NVBench's JSON, its sidecars and its command line."""

"""Google Benchmark's JSON and command line."""

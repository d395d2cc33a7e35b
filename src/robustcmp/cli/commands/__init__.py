"""One module a command, each with `build_parser` and `run`."""

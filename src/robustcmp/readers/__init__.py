"""Result files, read into the model. Nothing outside this package knows a format."""

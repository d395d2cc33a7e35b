"""An outcome for a person at a terminal: the Markdown report, fitted to a width."""

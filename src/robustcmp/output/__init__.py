"""From a document to the terminal, a file, a step summary, a comment or a page."""

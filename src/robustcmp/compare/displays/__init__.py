"""A report as Markdown: in a terminal, on GitHub and in a notebook."""

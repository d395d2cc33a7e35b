"""An outcome for GitHub: a step summary, a comment, annotations and step outputs."""

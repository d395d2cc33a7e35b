"""An outcome as Markdown, in the layout of NVBench's own comparison tools."""

"""NVIDIA's two rules, and what scripts that were written for its two commands rely on."""

"""Every format that robustcmp writes and must open again, each with its version."""

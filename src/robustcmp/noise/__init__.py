"""The noise between runs: inferred from one run, measured on several, or learnt before."""

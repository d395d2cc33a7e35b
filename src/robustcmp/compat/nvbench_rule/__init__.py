"""The rule of nvbench-compare-robust 0.3.0: its verdicts and reason codes, on one run a side."""

"""The rule for rounds: compare within each, judge after each, and correct for doing so."""

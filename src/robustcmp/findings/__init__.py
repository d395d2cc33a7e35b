"""What changed, grouped by axes, and the answer and the gates that follow from it."""

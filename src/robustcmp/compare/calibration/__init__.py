"""`calibrate`: learn each state's noise from runs of unchanged code."""

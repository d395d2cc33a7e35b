"""Arrays in, numbers out. docs/method.md gives the model and the origin of each constant."""

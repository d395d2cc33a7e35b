"""Change points in many series at once. docs/history.md describes the method."""

"""Small frozen types: what was measured, how it is judged, and what came of it."""

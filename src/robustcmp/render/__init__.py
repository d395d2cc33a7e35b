"""Plain data in, text or pictures out. Nothing here decides anything."""

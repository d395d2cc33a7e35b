"""What both pages are made of: the frame, the style and the scripts that list rows."""

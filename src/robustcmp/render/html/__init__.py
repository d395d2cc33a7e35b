"""Pages that need no network: one for a comparison and one for a history.

Python decides every word and number. The scripts only select, arrange and draw them.
"""

from robustcmp.render.html.comparison import page

__all__ = ["page"]

"""Turning a proxy's access log into outcomes: `files` finds lines, `lines` reads them, `rules` rates them."""

GOOD_PER_MINUTE = 5.0

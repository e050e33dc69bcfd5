"""Turning a proxy's access log into outcomes: `files` finds lines, `lines` reads them, `rules` rates them."""

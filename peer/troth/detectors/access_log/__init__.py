"""A proxy's access log as outcomes: `files` finds lines, `lines` reads them, and `watcher` records them."""

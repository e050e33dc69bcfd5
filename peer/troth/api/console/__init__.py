"""The read-only console: `door` serves it, `passes` lets browsers in, and static/ is the page."""

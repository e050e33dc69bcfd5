"""What survives a restart: the ordered log in SQLite, and a disposable checkpoint beside it."""

"""What `PeerCore` stands on: the wiring of its parts, reloading, and what it tells its operator."""

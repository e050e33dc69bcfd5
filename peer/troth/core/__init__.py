"""What `PeerCore` is made of: the wiring of its parts, and the operations by kind."""

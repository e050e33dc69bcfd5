"""Doors: they translate a protocol to operations on `PeerCore`, and decide nothing."""

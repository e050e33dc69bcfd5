"""Replay and simulation, on the same engine as a live peer."""

"""Troth: a trust sidecar for peer-to-peer services."""

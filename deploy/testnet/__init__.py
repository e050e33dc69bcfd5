"""Runs deploy/compose.yaml in network namespaces, for machines with no container engine."""

"""Flows on the conflict graph."""

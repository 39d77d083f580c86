"""Compares runs of two builds, and tests instructions against the code that they replace."""

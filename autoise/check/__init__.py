"""Compares runs of two builds, and proves instructions equal to the code that they replace."""

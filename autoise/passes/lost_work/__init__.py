"""Finds the work of the source that the optimiser removes, and makes just that opaque to it.

A benchmark repeats a computation, gives it inputs that are known when compiling, or never reads its
results. A real program does none of these, so the cycles that an optimiser saves by them are no
one's gain.
"""

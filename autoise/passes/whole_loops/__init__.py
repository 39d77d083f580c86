"""Turns innermost loops into instructions that repeat. `docs/loop-instructions.md` has the method.

The code must be in the form that `llvm.transforms.with_closed_loops` gives it.
"""

"""Turns a function's integer arithmetic into operations on words, and keeps the rest."""

from autoise.passes.words.lowering import LoweredFunction, lower

__all__ = ["LoweredFunction", "lower"]

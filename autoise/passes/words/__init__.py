"""Turns a function's integer arithmetic into operations on 32-bit words, and keeps the rest."""

from autoise.passes.words.function import LoweredFunction, lower
from autoise.passes.words.words import Effect, Value, Word

__all__ = ["Effect", "LoweredFunction", "Value", "Word", "lower"]

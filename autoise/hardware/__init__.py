"""An instruction as a circuit and as C, and what it costs in silicon."""

"""Instructions that keep values in state registers, which use no port.

`discovery` picks wide candidates whose operands pass from one use to the next, and `patterns` finds
their uses. `allocation` orders those and says what the state must hold where; `moves` finds the
instructions that make it so. `placement` writes both into a new graph, as opaque nodes in a fixed
order, and the ordinary search then works on what is left.
"""

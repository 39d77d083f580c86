"""C functions that stand for instructions: a user's designs, accelerators and intrinsics.

`compiler` makes a datapath of a function, and `wrappers` makes the function execute it.
"""

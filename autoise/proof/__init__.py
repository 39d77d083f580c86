"""Proves that two expressions over bit vectors are equal, or finds inputs on which they differ.

`terms` makes the expressions from the few operations in `primitives`. `datapaths` and `arithmetic`
give the terms of an instruction and of LLVM's operations. `prover` takes the claims; `sweep` cuts
them into small `queries`, which the algebra of `parities` or of `integers` decides, or else the
`solver`. `check/` says what is claimed.
"""

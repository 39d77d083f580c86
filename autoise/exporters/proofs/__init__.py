"""Proves the exported Verilog equal to the instructions that it was written from.

Yosys reads the text into a `netlist`. That runs for some `cycles` on terms in place of numbers,
while a `bench` gathers the claims that its ports give the instruction's `meaning`. `unit`,
`instructions`, `sequenced` and `accelerators` say what is claimed.
"""

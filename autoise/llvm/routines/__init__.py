"""Functions of the C library and the compiler's runtime as IR, to join a program's module.

`units` compiles their sources, `extraction` cuts one routine out, `calls` knows which operations
the back end turns into calls, and `linking` puts private copies in a module. The archives stay in
the link, and serve whatever calls no copy.
"""

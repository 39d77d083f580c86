"""`autoise cc`: a compiler driver that uses a saved set. docs/cc.md has the method.

It takes a file through the pipeline's stages, with estimated weights and no run.
"""

"""All that knows LLVM: its text, its tools, and the C library."""

"""What is particular to an instruction set architecture. Each has one package."""

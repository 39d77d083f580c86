"""The parts of `pipeline.py`: building and running a program, and choosing among its builds."""

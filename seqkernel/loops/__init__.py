"""Compiled loops: arrays in, arrays out.

A loop calls only loops of its own file, because numba's cache does not notice a change elsewhere.
The exception is `vectors`: after a change there, delete `__pycache__`.
"""

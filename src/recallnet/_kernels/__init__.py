"""Compiled inner loops: serial, free of the GIL, and the only importers of Numba."""

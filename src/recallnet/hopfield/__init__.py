"""Attractor memories: the Hopfield net, the dense memory and the modern Hopfield net."""

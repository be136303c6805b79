"""Experiments that the command runs: each measures something, and draws it."""

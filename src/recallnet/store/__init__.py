"""Rows that only grow, in one SQLite file. Nothing here knows what the bytes mean."""

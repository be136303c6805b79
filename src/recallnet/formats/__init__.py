"""Readers of the files that users bring. Each raises ValueError with the file's name and the cause."""

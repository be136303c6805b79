"""Figures. They are built without pyplot, so they need no screen and keep no global state."""

"""Memories and work spread over a Dask cluster."""

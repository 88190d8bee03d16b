"""Showing why the door would accept or refuse a photo."""

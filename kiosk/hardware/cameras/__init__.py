"""Cameras, kept delivering frames."""

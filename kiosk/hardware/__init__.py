"""Cameras, pins and readers."""

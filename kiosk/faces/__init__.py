"""Frames in, recognised live visitors out."""

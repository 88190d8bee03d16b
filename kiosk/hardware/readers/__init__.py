"""Keypads and card readers."""

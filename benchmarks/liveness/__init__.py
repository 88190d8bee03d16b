"""Rates of the photo check, on filmed prints and on simulated turns and attacks."""

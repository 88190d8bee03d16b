"""Measuring the door on labelled pictures."""

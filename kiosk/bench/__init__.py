"""Timing the door on this device."""

"""Checks a kiosk over, and says how to mend what is wrong."""

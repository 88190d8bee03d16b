"""The log as one self-contained page."""

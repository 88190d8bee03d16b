"""Every change that a person can ask for: check it, do it, log who did it, return the result."""

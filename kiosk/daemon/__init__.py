"""The process that runs the door."""

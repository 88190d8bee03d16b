"""The device: sources, faces, visits, the door, the log and the commands."""

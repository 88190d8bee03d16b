"""The event log: what happened at the door, and who changed what."""

"""The demonstration: sample people and staged visits."""

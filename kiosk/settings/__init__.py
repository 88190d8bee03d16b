"""The owner's settings: their shape, and reading them from YAML."""

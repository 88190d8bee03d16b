"""What leaves the device and comes back: backups, restores and a person's own data."""

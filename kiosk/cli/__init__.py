"""The `kiosk` command: it parses, calls an operation and prints."""

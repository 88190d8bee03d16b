"""One module for each `kiosk` command."""

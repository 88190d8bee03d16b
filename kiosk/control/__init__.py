"""The local socket through which commands reach the running daemon."""

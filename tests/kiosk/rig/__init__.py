"""Runs the real `kiosk` as a process, with stand-ins for the Pi's pins, camera and clock."""

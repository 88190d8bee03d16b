"""Runs the `kiosk` command as `python -m kiosk`."""

from kiosk.cli.main import main

if __name__ == "__main__":
    main(prog_name="kiosk")

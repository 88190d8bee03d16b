"""What every part needs: settings, the site, the clock, reasons, errors and safe text."""

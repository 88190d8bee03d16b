"""Opens a written page in Chromium."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

BROWSER_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def seen_in_browser(frame, page, tmp_path):
    """`frame` shows the page, and leaves what it found as JSON in its body."""
    if not (browser := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium")
    phone = tmp_path / "phone.html"
    phone.write_text(frame.format(page=html.escape(page.read_text())))
    flags = [*BROWSER_FLAGS, f"--user-data-dir={tmp_path / 'profile'}"]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    command = [browser, *flags, "--dump-dom", phone.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=300).stdout
    return json.loads(html.unescape(re.search("<body>(.*)</body>", dom)[1]))

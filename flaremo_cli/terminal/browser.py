import os
import sys
import threading
import webbrowser
from urllib.parse import urlsplit

_LAUNCH_SECONDS = 3


def open_page(address: str, *, wait: bool = False) -> None:
    """With `wait`, give the browser time to start before the command ends."""
    # With no desktop, Python would start a text browser on top of our output.
    desktop = sys.platform in ("darwin", "win32") or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    if desktop and urlsplit(address).scheme in ("http", "https"):
        opening = threading.Thread(target=webbrowser.open, args=[address], daemon=True)
        opening.start()
        opening.join(_LAUNCH_SECONDS if wait else 0)

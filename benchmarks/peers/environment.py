"""Peers are installed on first use, each in an environment of its own: their pins are not the hub's."""

import subprocess
import sys
from pathlib import Path

FOLDER = Path(sys.prefix) / "peers"


def installed(name: str, *requirements: str, python: str = sys.executable) -> Path:
    """The environment's bin folder."""
    home = FOLDER / name
    marker = home / "requirements"
    if not marker.exists() or marker.read_text().split() != list(requirements):
        print(f"Installing {' '.join(requirements)} ...", file=sys.stderr)
        subprocess.run([python, "-m", "venv", home], check=True)
        subprocess.run([home / "bin" / "pip", "install", "--quiet", *requirements], check=True)
        marker.write_text("\n".join(requirements))
    return home / "bin"

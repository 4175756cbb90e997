import os
import tempfile
from collections.abc import Callable
from pathlib import Path


def write_private(path: Path, text: str, *, replace: bool = True) -> None:
    """Writes a file only its owner can read: whole or not at all, and on disk before returning."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent)
    try:
        with os.fdopen(descriptor, "w") as file:
            file.write(text + "\n")
            file.flush()
            os.fsync(descriptor)
        if replace:
            os.replace(draft, path)
        else:
            os.link(draft, path)
    except FileExistsError:
        pass  # another process was first, and its key stands
    finally:
        Path(draft).unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    os.fsync(folder)
    os.close(folder)


def read_or_create(path: Path, generate: Callable[[], str]) -> str:
    if not path.exists():
        write_private(path, generate(), replace=False)
    return path.read_text().strip()


def copy_keys(source: Path, target: Path) -> None:
    for file in source.glob("*.key"):
        write_private(target / file.name, file.read_text().strip())

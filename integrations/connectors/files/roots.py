"""The one check that keeps a path of this machine under CMS_FILE_ROOTS."""

import os
from pathlib import Path

from django.conf import settings


class OutsideRoots(ValueError):
    pass


def confine(path: str | Path) -> Path:
    """The real path, which need not exist yet. A relative one counts from the first root.

    Call it just before each use and open what it returns: links change after a Connection is saved.
    """
    roots = [Path(os.path.realpath(root)) for root in settings.CMS_FILE_ROOTS]
    if "\0" not in str(path):
        real = Path(os.path.realpath(roots[0] / path))
        own = real.is_relative_to(settings.CMS_DATA_DIR) and not real.is_relative_to(settings.CMS_FILES_DIR)
        if not own and any(real.is_relative_to(root) for root in roots):
            return real
    raise OutsideRoots(
        f"{path} is outside the folders that the hub may use ({', '.join(map(str, roots))}). "
        "CMS_FILE_ROOTS lists them."
    )

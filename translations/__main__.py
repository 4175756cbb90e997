"""Brings each catalogue up to date with the code, compiles it, and lists what it still lacks."""

import os
import sys
from tempfile import TemporaryDirectory

import django


def main() -> int:
    from translations import catalogue  # it reads the connectors' declarations, which needs Django

    texts, lacking = catalogue.every_text(), 0
    for path in catalogue.CATALOGUES:
        current = catalogue.updated(path, texts)
        catalogue.write(path, current)
        missing = catalogue.untranslated(current)
        for message in missing:
            print(f"{message.locations[0][0]}: {message.id!r}")
        print(f"{path}: {len(current)} texts, {len(missing)} to translate")
        lacking += len(missing)
    return 1 if lacking else 0


if __name__ == "__main__":
    with TemporaryDirectory() as data_dir:
        os.environ.update(DJANGO_SETTINGS_MODULE="cms.settings", CMS_DATA_DIR=data_dir)
        django.setup()
        sys.exit(main())

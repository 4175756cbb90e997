import os
from pathlib import Path

import platformdirs


def data_dir() -> Path:
    chosen = os.environ.get("CMS_DATA_DIR") or platformdirs.user_data_dir("integration-cms")
    return Path(chosen).expanduser().resolve()

"""The real settings, on a throwaway data folder."""

import atexit
import os
import shutil
import tempfile

os.environ["CMS_DATA_DIR"] = tempfile.mkdtemp(prefix="cms-tests-")
atexit.register(shutil.rmtree, os.environ["CMS_DATA_DIR"], ignore_errors=True)
for name in ("REDIS_URL", "CMS_PUBLIC_URL", "CMS_ALLOWED_NETWORKS"):
    os.environ.pop(name, None)

from cms.settings import *  # noqa: E402, F403
from cms.settings import CMS_DATA_DIR, DATABASES  # noqa: E402

if "sqlite" in DATABASES["default"]["ENGINE"]:
    # The journal writes from its own thread, which an in-memory database would lock out.
    DATABASES["default"]["TEST"] = {"NAME": CMS_DATA_DIR / "test.sqlite3"}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]

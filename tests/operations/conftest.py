import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from filelock import FileLock

ROOT = Path(__file__).parents[2]
CONTENTS = """
from integrations import installation
installation.prepare()
from tests import factories
from tests.message_rows import attempt, message
delivery = factories.delivery(factories.connection())
factories.user("ana", ["view_message"])
factories.api_key("kept")
factories.api_key("deleted").delete()
attempt(message(delivery, content={"serial": 7615917337495251231, "note": "ação\\t\\\\n"}, detail="a\\0b"))
message(delivery, "queued", content="sealed", encrypted=True, line="1", has_turn=True)
factories.interface("ERP")
"""


class DataFolder:
    """An installation that commands run on, each in a process of its own."""

    def __init__(self, path):
        self.path, self.database = path, path / "hub.sqlite3"

    def run(self, *arguments, fails=False, **environment):
        inherited = {name: value for name, value in os.environ.items() if name != "DATABASE_URL"}
        done = subprocess.run(
            [sys.executable, "manage.py", *map(str, arguments)],
            cwd=ROOT,
            env=inherited | {"CMS_DATA_DIR": str(self.path)} | environment,
            capture_output=True,
            text=True,
        )
        assert (done.returncode != 0) == fails and "Traceback" not in done.stderr, done.stdout + done.stderr
        return done.stderr if fails else done.stdout

    def python(self, code, **environment):
        return self.run("shell", "--verbosity=0", "--command", code, **environment)

    @contextmanager
    def open(self):
        """Holds the lock and the database, as a running hub does."""
        with FileLock(self.path / "serve.lock"), closing(sqlite3.connect(self.database)) as database:
            database.isolation_level = None
            database.execute("SELECT 1 FROM django_migrations")
            yield database


@pytest.fixture(scope="session")
def _installed(tmp_path_factory):
    folder = DataFolder(tmp_path_factory.mktemp("installed"))
    folder.python(CONTENTS)
    return folder.path


@pytest.fixture
def installed(_installed, tmp_path):
    return DataFolder(shutil.copytree(_installed, tmp_path / "data"))

import os
import subprocess
import sys

import pytest

from integrations.connectors.files.roots import OutsideRoots, confine


@pytest.fixture
def root(settings, tmp_path):
    (tmp_path / "root").mkdir()
    settings.CMS_FILE_ROOTS = [tmp_path / "root"]
    return tmp_path / "root"


def test_a_relative_path_counts_from_the_first_root(root):
    assert confine("in/new.csv") == confine(root / "in/new.csv") == root / "in/new.csv"


@pytest.mark.parametrize("path", ["..", "../root-two/a", "in/../../a", "a\0b"])
def test_a_path_that_leaves_the_roots_is_refused(root, path):
    with pytest.raises(OutsideRoots, match="CMS_FILE_ROOTS"):
        confine(path)


def test_a_link_counts_where_it_points(root):
    (root / "out").symlink_to(root.parent)
    (root / "near").symlink_to(root / "in")
    assert confine("near/a") == root / "in/a"
    with pytest.raises(OutsideRoots):
        confine("out/a")


def test_by_default_only_the_files_folder_is_open(settings):
    assert confine("a.csv") == settings.CMS_DATA_DIR / "files/a.csv"


@pytest.mark.parametrize("name", ["hub.sqlite3", "hub.sqlite3-wal", "keys/django.key"])
def test_the_hubs_own_files_are_refused_whatever_the_roots(settings, name):
    settings.CMS_FILE_ROOTS = [settings.CMS_DATA_DIR]
    with pytest.raises(OutsideRoots):
        confine(name)


def test_a_root_that_holds_the_data_folder_stops_the_start(tmp_path):
    environment = os.environ | {"CMS_DATA_DIR": str(tmp_path / "data"), "CMS_FILE_ROOTS": str(tmp_path)}
    started = subprocess.run(
        [sys.executable, "-c", "import cms.settings"], env=environment, capture_output=True
    )
    assert b"database and keys" in started.stderr

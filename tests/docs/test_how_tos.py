import re

import pytest

from benchmarks.harness import ROOT, installation
from tests.docs.reader import Reader

HOW_TOS = re.findall(r"\((how-to/\S+\.md)\)", (ROOT / "docs/quickstart.md").read_text(encoding="utf-8"))


@pytest.mark.timeout(400)
def test_the_quickstart_and_then_each_how_to_work_as_printed_on_one_hub():
    with installation() as site:
        reader = Reader(site)
        for page in ["quickstart.md", *HOW_TOS]:
            reader.follow(page)


def test_the_quickstart_leads_to_every_how_to():
    assert set(HOW_TOS) == {f"how-to/{page.name}" for page in ROOT.glob("docs/how-to/*.md")}


def test_a_command_for_a_demo_that_never_ran_says_so_and_makes_nothing():
    with installation() as site:
        assert "There is no demo yet" in site.run("messages", "--demo").stderr
        assert list(site.folder.iterdir()) == []

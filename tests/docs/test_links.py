import re
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def parsed(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def links(page):
    parts = [part for block in parsed(page) for part in block.children or []]
    return [target for part in parts if (target := part.attrs.get("href") or part.attrs.get("src"))]


def anchors(page):
    """As GitHub makes them from the headings."""
    pairs = pairwise(parsed(page))
    titles = [inside.children for opening, inside in pairs if opening.type == "heading_open"]
    texts = ["".join(part.content for part in title) for title in titles]
    return {re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-") for text in texts}


def broken_links(page):
    for link in links(page):
        path, _, anchor = unquote(link).partition("#")
        target = page.parent / path if path else page
        if ":" not in path and not (target.exists() and (not anchor or anchor in anchors(target))):
            yield link


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_and_anchor_resolves(page):
    assert list(broken_links(page)) == []


def test_a_missing_page_picture_or_heading_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("## A `key`'s use\n[a](#a-keys-use) [b](page.md#gone) [c](gone.md) ![d](gone.png)")
    assert list(broken_links(page)) == ["page.md#gone", "gone.md", "gone.png"]

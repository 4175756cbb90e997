import re

import pytest
from django.utils import translation

from translations import catalogue
from translations.marked import check_steps_in, marked_in

# What a translation must carry over: placeholders, tags, and what is typed in braces or backticks.
KEPT = re.compile(r"%(?:\(\w+\))?[.\d]*[a-z%]|</?\w[^>]*>|\{[^{} ]*\}|\{\{.*?\}\}|`[^`]+`")


@pytest.fixture(scope="module", params=catalogue.CATALOGUES, ids=lambda path: path.parts[-3])
def path(request):
    return request.param


def kept(text):
    parts = KEPT.findall(text)
    return sorted(parts), [part for part in parts if re.fullmatch(r"%[^(]+", part)]  # %s goes by position


def test_placeholders_and_markup_match_the_english(path):
    different = [
        (english, translated)
        for message in catalogue.read(path)
        for english, translated in zip(*map(catalogue.forms, (message.id, message.string)), strict=True)
        if english and translated and kept(english) != kept(translated)
    ]
    assert not different


def test_no_text_lacks_a_translation(path):
    lacking = catalogue.untranslated(catalogue.updated(path, catalogue.every_text()))
    assert not [message.id for message in lacking], "Run: make translations"


def test_the_compiled_file_is_current(path):
    current = path.with_suffix(".mo").read_bytes() == catalogue.compiled(catalogue.read(path))
    assert current, "Run: make translations"


def test_django_finds_the_catalogue_and_its_plurals():
    with translation.override("pt-br"):
        assert translation.gettext("Deliveries") == "Entregas"
        calls = [translation.ngettext("%(shown)s call", "%(shown)s calls", count) for count in (0, 1, 2)]
    assert calls == ["%(shown)s chamadas", "%(shown)s chamada", "%(shown)s chamadas"]


def test_each_way_of_marking_a_text_in_a_template_is_found(tmp_path):
    template = tmp_path / "page.html"
    template.write_text(
        """<p title='it"s'>{% translate "It's 5% full" %} {% badge _("In use") "blue" %} Not marked
        {% translate "Read" context "mode" %}
        {% blocktranslate count n=3 trimmed %}<b>{{ n }}</b>
          call{% plural %}{{ n }} calls{% endblocktranslate %}"""
    )
    assert [(text.id, text.context) for text in marked_in(template, "")] == [
        ("It's 5%% full", None),
        ("In use", None),
        ("Read", "mode"),
        (("<b>%(n)s</b> call", "%(n)s calls"), None),
    ]


def test_the_steps_of_a_check_are_found_unmarked(tmp_path):
    module = tmp_path / "kind.py"
    module.write_text(
        "async def check(self) -> AsyncIterator[str]:\n"
        "    yield 'Connect with TLS' if self.secure else 'Connect'\n"
        "def lines() -> Iterator[str]:\n"
        "    yield 'no step'\n"
    )
    assert [text.id for text in check_steps_in(module, "")] == ["Connect with TLS", "Connect"]

"""Reading, updating and compiling a language's catalogue, with Babel in place of the gettext programs."""

from io import BytesIO
from pathlib import Path

from babel.messages import Catalog, Message
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po

from translations.borrowed import borrowed_texts
from translations.declared import declared_texts
from translations.marked import ROOT, Text, own_texts

CATALOGUES = sorted((ROOT / "cms" / "locale").glob("*/LC_MESSAGES/django.po"))


def every_text() -> list[Text]:
    return [*own_texts(), *declared_texts(), *borrowed_texts()]


def read(path: Path) -> Catalog:
    return read_po(BytesIO(path.read_bytes()), abort_invalid=True)


def updated(path: Path, texts: list[Text]) -> Catalog:
    """The catalogue with exactly these texts. One that was reworded has no translation yet."""
    catalogue = read(path)
    known = {(message.context, message.id): message for message in catalogue if message.id}
    for message in known.values():
        catalogue.delete(message.id, message.context)
    for text in texts:
        old = known.get((text.context, text.id))
        message = catalogue.add(text.id, locations=[(text.place, None)], context=text.context)
        if old:
            message.string, message.user_comments = old.string, old.user_comments
            message.flags |= old.flags & {"fuzzy"}
    return catalogue


def forms(text: str | tuple[str, ...] | list[str] | None) -> list[str]:
    """A text's singular and plural, or its only form."""
    return list(text) if isinstance(text, list | tuple) else [text or ""]


def untranslated(catalogue: Catalog) -> list[Message]:
    return [each for each in catalogue if each.id and (each.fuzzy or not all(forms(each.string)))]


def compiled(catalogue: Catalog) -> bytes:
    written = BytesIO()
    write_mo(written, catalogue)
    return written.getvalue()


def write(path: Path, catalogue: Catalog) -> None:
    with path.open("wb") as file:
        write_po(file, catalogue, width=110, include_lineno=False)
    path.with_suffix(".mo").write_bytes(compiled(read(path)))

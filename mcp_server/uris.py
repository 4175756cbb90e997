"""Resource URIs, and the two forms of RFC 6570 that a template may use: {name} and {+name}."""

import re
from urllib.parse import quote, unquote

import re2
from django.utils.translation import gettext as _

MAX_LENGTH = 2000
FOLDER_SCHEME = "cms://"

_VARIABLE = re.compile(r"\{(\+?)([A-Za-z_][A-Za-z0-9_]{0,63})\}")
_URI = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:[A-Za-z0-9._~:/?#\[\]@!$&'()*+,;=%-]+")


class UriTemplate:
    """A URI with no variable matches only itself. Raises ValueError."""

    def __init__(self, text: str) -> None:
        if text.lower().startswith("cms:"):
            raise ValueError(_("cms:// is kept for resource folders. Choose another scheme."))
        scheme = text.partition(":")[0]
        if "{" in scheme or not _URI.fullmatch(_VARIABLE.sub("x", text)):
            raise ValueError(
                _("Give a URI such as plant://manual or plant://orders/{number}, with no space or accent.")
            )
        pieces = _VARIABLE.split(text)
        self._literals, self._takes_slashes, self.names = pieces[::3], pieces[1::3], pieces[2::3]
        if len(set(self.names)) < len(self.names) or not all(self._literals[1:-1]):
            raise ValueError(_("Use each variable once, with some text between two of them."))
        self.shape = _VARIABLE.sub(r"{\1}", text)
        self.fixed_length = sum(map(len, self._literals))
        groups = ["(.+)" if plus else "([^/?#]+)" for plus in self._takes_slashes]
        pairs = zip(self._literals, [*groups, ""], strict=True)
        self._pattern = re2.compile("".join(re2.escape(literal) + group for literal, group in pairs))

    def match(self, uri: str) -> dict[str, str] | None:
        found = self._pattern.fullmatch(uri)
        return dict(zip(self.names, map(unquote, found.groups()), strict=True)) if found else None


def document_uri(folder: str, document_id: str) -> str:
    return f"{FOLDER_SCHEME}{folder}/{quote(document_id, safe='')}"


def document_of(uri: str) -> tuple[str, str]:
    """The folder and the id."""
    folder, _slash, document_id = uri.removeprefix(FOLDER_SCHEME).partition("/")
    return folder, unquote(document_id)

from base64 import b64decode, b64encode

from django.core.validators import RegexValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from integrations.connectors.script import compiled
from integrations.models.fields import ExactJSONField, History, Problems
from integrations.templating.template import Template
from mcp_server import uris
from mcp_server.models.arguments import Variable, tidied
from mcp_server.models.offer import Offer

MAX_CONTENT_BYTES = 5 << 20  # it is held in memory, and as base64 it must fit in a Pack
MIME_TYPE = r"\A[\w.+-]+/[\w.+-]+( *;[ -~]*)?\Z"


class Resource(Offer):
    """One document, or with variables in its URI a family of them."""

    uri = models.CharField(
        _("URI"),
        max_length=500,
        help_text=_("Such as plant://manual, or a template such as plant://orders/{number}."),
    )
    mime_type = models.CharField(
        _("MIME type"),
        max_length=200,
        default="text/plain",
        validators=[RegexValidator(MIME_TYPE, _("Give a MIME type, such as text/markdown."))],
    )
    category = models.CharField(_("category"), max_length=200, blank=True)
    tags = ExactJSONField(_("tags"), default=list, blank=True)
    text = models.TextField(
        _("text"), blank=True, help_text=_("In a URI template, {{ number }} stands for the variable.")
    )
    base64 = models.TextField(_("file"), blank=True)
    script = models.TextField(
        _("script"),
        blank=True,
        help_text=_("Python. It is given uri, arguments, caller and application, and returns the content."),
    )
    variables = ExactJSONField(_("suggestions for variables"), default=list, blank=True)
    history = History(excluded_fields=["changed_at"])

    class Meta(Offer.Meta):
        verbose_name = _("Resource")
        verbose_name_plural = _("Resources")
        constraints = [
            *Offer.Meta.constraints,
            models.UniqueConstraint(fields=["application", "uri"], name="resource_uri_unique"),
        ]

    @property
    def is_template(self) -> bool:
        return "{" in self.uri

    def compiled_template(self) -> Template:
        return Template(self.text, self.mime_type, set(uris.UriTemplate(self.uri).names))

    def find_problems(self, problems: Problems) -> None:
        sources = [name for name in ("text", "base64", "script") if getattr(self, name)]
        if len(sources) != 1:
            problems.add((sources or ["text"])[-1], _("Give exactly one of a text, a file and a script."))
        if not (isinstance(self.tags, list) and all(isinstance(tag, str) for tag in self.tags)):
            problems.add("tags", _("Give a list of words."))
        with problems.of("script"):
            compiled(self.script)
        self._check_content(problems)
        with problems.of("uri"):
            if self.uri:
                self._check_uri(uris.UriTemplate(self.uri), problems)

    def _check_content(self, problems: Problems) -> None:
        try:
            data = b64decode("".join(self.base64.split()), validate=True)
        except ValueError:
            return problems.add("base64", _("This is not base64."))
        self.base64 = b64encode(data).decode()
        for field, size in (("base64", len(data)), ("text", len(self.text.encode()))):
            if size > MAX_CONTENT_BYTES:
                advice = _("A resource holds at most %d MiB. Put a larger document in a resource folder.")
                problems.add(field, advice % (MAX_CONTENT_BYTES >> 20))

    def _check_uri(self, template: uris.UriTemplate, problems: Problems) -> None:
        rivals = self.siblings().filter(uri__startswith=self.uri.partition("{")[0])
        for code, uri in rivals.values_list("code", "uri"):
            if uri == self.uri or ("{" in uri and uris.UriTemplate(uri).shape == template.shape):
                problems.add("uri", _("%s already has this URI.") % code)
        with problems.of("variables"):
            self.variables = tidied(self.variables, Variable)
            if unknown := [each["name"] for each in self.variables if each["name"] not in template.names]:
                raise ValueError(_("The URI has no variable %s.") % ", ".join(unknown))
        if template.names and self.base64:
            problems.add("uri", _("A file is one document, so its URI takes no variable."))
        if template.names and self.text:
            with problems.of("text"):
                self.compiled_template()

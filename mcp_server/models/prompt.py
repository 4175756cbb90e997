from django.db import models
from django.utils.translation import gettext_lazy as _

from integrations.connectors.script import compiled
from integrations.models.fields import ExactJSONField, History, Problems
from integrations.templating.template import Template
from mcp_server.models.arguments import Argument, tidied
from mcp_server.models.offer import Offer


class Prompt(Offer):
    arguments = ExactJSONField(_("arguments"), default=list, blank=True)
    template = models.TextField(
        _("template"), blank=True, help_text=_("The message. {{ line }} stands for the argument line.")
    )
    script = models.TextField(
        _("script"),
        blank=True,
        help_text=_("Python. It is given arguments, caller and application, and returns the messages."),
    )
    history = History(excluded_fields=["changed_at"])

    class Meta(Offer.Meta):
        verbose_name = _("Prompt")
        verbose_name_plural = _("Prompts")

    def compiled_template(self) -> Template:
        return Template(self.template, "text/plain", {each["name"] for each in self.arguments})

    def find_problems(self, problems: Problems) -> None:
        if bool(self.template) == bool(self.script):
            problems.add("template", _("Give either a template or a script."))
        with problems.of("script"):
            compiled(self.script)
        with problems.of("arguments"):
            self.arguments = tidied(self.arguments, Argument)
        if "arguments" not in problems.by_field:
            with problems.of("template"):
                self.compiled_template()

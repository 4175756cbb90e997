"""A Delivery's Transformers: its own, and one for each producer Application that needs one."""

from typing import TYPE_CHECKING, Any, cast

from django.db import models
from django.utils.translation import gettext_lazy as _

from integrations.models.application import Application
from integrations.models.fields import ExactJSONField, Problems

if TYPE_CHECKING:
    from integrations.models.definition import Definition
    from integrations.transformers import Transformer


def _compiled(stored: Any, content_type: str) -> "Transformer":
    from integrations.transformers import TransformerSpec

    return TransformerSpec.model_validate(stored).compile(content_type)


def _stored_form(spec: dict[str, Any]) -> dict[str, Any]:
    return {kind: source for kind, source in spec.items() if source is not None}


class Transforming(models.Model):
    transformer = ExactJSONField(_("Transformer"), null=True, blank=True)
    producer_transformers = ExactJSONField(_("producers' Transformers"), default=dict, blank=True)  # by id

    class Meta:
        abstract = True

    def own_transformer(self) -> "Transformer | None":
        """Compiles it, as the next method does: keep the result. Both raise ValueError."""
        content_type = cast("Definition", self).content_type
        return None if self.transformer is None else _compiled(self.transformer, content_type)

    def producer_transformer(self, application_id: int | str | None) -> "Transformer | None":
        if (stored := self.producer_transformers.get(str(application_id))) is None:
            return None
        # It writes what the Delivery accepts: the finished body, or else the arguments.
        return _compiled(stored, cast("Definition", self).contract.body_type or "application/json")

    def producers(self) -> list[Application]:
        ids = list(self.producer_transformers)
        return list(Application.objects.filter(pk__in=ids)) if ids else []

    def clean_transformers(self, problems: Problems) -> "Transformer | None":
        """Needs a sound contract. Forgets the Transformer of a producer that has been deleted."""
        kept = {}
        for producer in self.producers():
            own = Problems()
            with own.of(""):
                self.producer_transformer(producer.pk)
                kept[str(producer.pk)] = _stored_form(self.producer_transformers[str(producer.pk)])
            for error in own.by_field.get("", []):
                facts: Any = error.params
                problems.add("producer_transformers", facts["text"], path=(producer.code, *facts["path"]))
        if "producer_transformers" not in problems.by_field:
            self.producer_transformers = kept
        with problems.of("transformer"):
            compiled = self.own_transformer()
            self.transformer = self.transformer and _stored_form(self.transformer)
            return compiled
        return None

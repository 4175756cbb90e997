"""Field types and helpers that several models share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pydantic
from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import models
from django.db.models.signals import post_delete, post_save
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from simple_history.models import HistoricalRecords

from integrations import exact_json
from integrations.models.mistakes import explain
from integrations.secrecy import vault

code_validator = RegexValidator(r"\A[A-Za-z0-9_-]{1,64}\Z", _("Use 1 to 64 letters, digits, _ or -."))


class ExactJSONField(models.Field[Any, Any]):
    """JSON kept as text. Django's own field rounds long decimals, and on PostgreSQL reorders keys."""

    empty_strings_allowed = False

    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str | None, expression: Any, connection: Any) -> Any:
        return None if value is None else exact_json.load_stored(value)

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else exact_json.dumps(value)


class EncryptedTextField(models.TextField[str, str]):
    def from_db_value(self, value: str | None, expression: Any, connection: Any) -> str | None:
        return vault.decrypt(value) if value else value

    def get_prep_value(self, value: str | None) -> str | None:
        return vault.encrypt(value) if value else value


class History(HistoricalRecords):
    """Also records saves made through a proxy model, whose signals the library does not hear."""

    def finalize(self, sender: type[models.Model], **kwargs: Any) -> None:
        if sender._meta.proxy and sender._meta.concrete_model is self.cls:
            post_save.connect(self.post_save, sender=sender, weak=False)
            post_delete.connect(self.post_delete, sender=sender, weak=False)
        else:
            super().finalize(sender, **kwargs)


class Problems:
    """Gathers what is wrong with a model, so that one error names all of it.

    A problem inside a structured field carries its place, such as (2, "min"), in `params["path"]`.
    """

    def __init__(self) -> None:
        self.by_field: dict[str, list[ValidationError]] = {}

    def add(self, field: str, message: Any, code: str = "invalid", path: tuple[Any, ...] = ()) -> None:
        place = ".".join(str(step + 1 if isinstance(step, int) else step) for step in path)
        params = {"place": place, "text": message, "path": path}
        error = ValidationError("%(place)s: %(text)s" if place else "%(text)s", code=code, params=params)
        self.by_field.setdefault(field, []).append(error)

    @contextmanager
    def of(self, field: str) -> Iterator[None]:
        try:
            yield
        except pydantic.ValidationError as invalid:
            for error in invalid.errors():
                self.add(field, explain(error), path=error["loc"])
        except ValueError as error:
            self.add(field, gettext(str(error)))

    def raise_any(self) -> None:
        if self.by_field:
            raise ValidationError(dict(self.by_field))

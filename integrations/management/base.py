from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError
from django.core.management.base import BaseCommand, CommandError

from integrations import installation


class HubCommand(BaseCommand):
    """Works on an empty data folder, and turns a refusal into a line of text."""

    prepares_installation = True
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        *("--version", "--verbosity", "--settings", "--pythonpath"),
        *("--traceback", "--no-color", "--force-color"),
    }

    def execute(self, *args: Any, **options: Any) -> Any:
        if self.prepares_installation:
            installation.prepare()
        try:
            return super().execute(*args, **options)
        except ValidationError as error:
            raise CommandError(_as_text(error)) from None
        except PermissionDenied as error:
            raise CommandError(str(error)) from None


def _as_text(error: ValidationError) -> str:
    if not hasattr(error, "error_dict"):
        return " ".join(error.messages)
    return "\n".join(
        f"{field}: {' '.join(texts)}".removeprefix("__all__: ") for field, texts in error.message_dict.items()
    )

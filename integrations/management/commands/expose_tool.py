import sys
from argparse import ArgumentParser
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management.base import CommandError
from django.db import transaction

from audit.log import TERMINAL
from integrations import editing
from integrations.exposable import exposable_models
from integrations.management.base import HubCommand
from integrations.management.finding import find, find_application
from integrations.models import Application, Definition
from integrations.models.exposure import LONG_TOOL_NAME


class Command(HubCommand):
    help = "Expose tools, resources, folders and prompts over MCP, or switch them off."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("application", metavar="APP")
        parser.add_argument("codes", nargs="+", metavar="CODE", help="or, if two share it, as in prompt:CODE")
        parser.add_argument("--off", action="store_true", help="switch them off; names and descriptions stay")
        parser.add_argument("--yes", action="store_true", help="agree to expose equipment writes")

    def handle(self, *args: Any, **options: Any) -> str:
        application = find_application(options["application"])
        rows = [_find(application, code) for code in dict.fromkeys(options["codes"])]
        definitions = [each for each in rows if isinstance(each, Definition)]
        on = not options["off"]
        # Asked before the transaction begins, so that a slow answer holds no lock.
        writes = [each for each in definitions if on and not each.exposed and each.is_equipment_write]
        if writes and not options["yes"]:
            _confirm(writes)
        with transaction.atomic():
            return "\n".join([_switch(each, on, confirmed=each in writes) for each in rows])


def _find(application: Application, name: str) -> Any:
    kind, _, code = name.rpartition(":")
    kinds = {"tool" if model is Definition else model._meta.model_name: model for model in exposable_models()}
    if kind and kind not in kinds:
        raise CommandError(f"Before the colon goes one of: {', '.join(kinds)}.")
    rows = {each: model.objects.filter(application=application) for each, model in kinds.items()}
    holders = [kind] if kind else [each for each in kinds if rows[each].filter(code=code).exists()]
    if len(holders) > 1:
        raise CommandError(f"Say which one: {' or '.join(f'{each}:{code}' for each in holders)}.")
    return find(rows[holders[0] if holders else "tool"], "code", code)


def _confirm(writes: list[Definition]) -> None:
    warning = f"An agent will be able to trigger these equipment writes: {', '.join(map(str, writes))}."
    if not sys.stdin.isatty():
        raise CommandError(f"{warning} Add --yes to agree. Nothing was exposed.")
    try:
        answer = input(f"{warning} Expose them? [y/N] ")
    except EOFError:
        answer = ""
    if answer.strip().lower() not in ("y", "yes"):
        raise CommandError("Nothing was exposed.")


def _switch(row: Any, on: bool, confirmed: bool) -> str:
    try:
        tool = editing.switch_tool(TERMINAL, row, on, confirmed=confirmed)
    except ValidationError as error:
        causes = (
            f"{field.replace('tool_', 'tool.')}: {' '.join(texts)}"
            for field, texts in error.message_dict.items()
        )
        raise CommandError(f"Nothing was changed. {row}: {' '.join(causes)}") from None
    if not on:
        return f"{tool} is switched off."
    if not isinstance(tool, Definition):
        return f"{tool._meta.verbose_name} {tool} is exposed."
    notes = [f"{tool} is exposed as {tool.tool_name}."]
    if reason := tool.why_not_listed():
        notes.append(f"It is not listed yet. {reason}")
    if len(tool.tool_name) > LONG_TOOL_NAME:
        notes.append(f"Some clients cut a name of more than {LONG_TOOL_NAME} characters.")
    return " ".join(notes)

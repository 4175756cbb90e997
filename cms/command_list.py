"""What `manage.py --help` prints: the hub's commands, grouped, ahead of Django's."""

import textwrap

from django.core.management import get_commands, load_command_class

_OUR_APPS = ("cms", "mcp_server", "integrations", "audit")
# A command of ours that is named nowhere here is listed under "Look after it".
_GROUPS = {
    "Run the hub": ("serve", "worker", "simulate"),
    "Configure it": (
        *("import_pack", "export_pack", "import_openapi", "import_bpmn", "load_manifest"),
        *("set_secret", "expose_tool"),
    ),
    "Give access": ("create_api_key", "create_inbound_credential", "create_mcp_token", "revoke_credential"),
    "Use it": ("list_tools", "call_tool", "messages", "ask"),
}
_WIDTH = 100


def command_list(program: str) -> str:
    ours = {name: app for name, app in sorted(get_commands().items()) if app in _OUR_APPS}
    grouped = {name for names in _GROUPS.values() for name in names}
    margin = max(map(len, ours)) + 4
    lines = [f"Usage: {program} COMMAND [options]"]
    for heading, names in (_GROUPS | {"Look after it": tuple(sorted(ours.keys() - grouped))}).items():
        if present := [name for name in names if name in ours]:
            lines += ["", heading]
        for name in present:
            summary = load_command_class(ours[name], name).help.partition(". ")[0].rstrip(".")
            lead = f"  {name}".ljust(margin)
            lines.append(textwrap.fill(summary, _WIDTH, initial_indent=lead, subsequent_indent=" " * margin))
    return "\n".join(
        [
            *lines,
            "",
            f"`{program} COMMAND --help` explains one command.",
            f"`{program} COMMAND --demo` works on the demo's data.",
            f"`{program} help --all` also lists Django's, such as changepassword and shell.",
        ]
    )

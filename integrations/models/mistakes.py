"""What pydantic found wrong with a setting, in an operator's words and language."""

from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from pydantic_core import ErrorDetails

_WHOLE, _NUMBER = _("Give a whole number."), _("Give a number, such as 2.5.")
_ADVICE = {
    "extra_forbidden": _("No such key."),
    "missing": _("This is required."),
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), _WHOLE),
    **dict.fromkeys(("float_type", "float_parsing", "decimal_type", "decimal_parsing"), _NUMBER),
    **dict.fromkeys(("bool_type", "bool_parsing"), _("Give true or false.")),
    "greater_than": _("Give more than %(gt)s."),
    "greater_than_equal": _("Give at least %(ge)s."),
    "less_than_equal": _("Give at most %(le)s."),
    "too_short": _("Add at least %(min_length)s."),
    "too_long": _("It takes at most %(max_length)s."),
    "string_too_short": _("The shortest length is %(min_length)s."),
    "string_too_long": _("The longest length is %(max_length)s."),
    "string_pattern_mismatch": _("It must match %(pattern)s."),
}


def explain(error: ErrorDetails) -> str:
    if advice := _ADVICE.get(error["type"]):
        return advice % error.get("ctx", {})
    return gettext(error["msg"].removeprefix("Value error, "))

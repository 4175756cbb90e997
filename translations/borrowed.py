"""Unfold ships no translations, so ours hold the texts of the parts of it that our screens show."""

from collections.abc import Iterator
from pathlib import Path

import unfold

from translations.marked import Text, marked_in

_SHOWN = (
    "admin.py",
    "forms.py",
    "mixins/base_model_admin.py",
    "templates/admin/actions.html",
    "templates/admin/change_list.html",
    "templates/admin/login.html",
    "templates/admin/search_form.html",
    "templates/registration/logged_out.html",
    "templates/unfold/helpers/boolean.html",
    "templates/unfold/helpers/change_list_filter_actions.html",
    "templates/unfold/helpers/change_list_headers.html",
    "templates/unfold/helpers/header_back_button.html",
    "templates/unfold/helpers/pagination_infinite.html",
    "templates/unfold/helpers/theme_switch.html",
    "templates/unfold/helpers/welcomemsg.html",
    "templates/unfold/widgets/clearable_file_input_small.html",
    "templates/unfold/widgets/password_toggle.html",
)


def borrowed_texts() -> Iterator[Text]:
    for name in _SHOWN:
        yield from marked_in(Path(unfold.__file__).parent / name, "unfold")

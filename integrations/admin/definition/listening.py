"""How a listener is doing, as a badge and a sentence."""

from typing import NamedTuple

from django.utils.translation import gettext as _

from integrations.models import Definition, Installation
from integrations.templatetags.following import clock


class Listening(NamedTuple):
    label: str
    tone: str
    sentence: str


def listening_of(definition: Definition) -> Listening | None:
    if definition.is_delivery or not definition.active or not definition.traits.fired_by_source:
        return None
    # What a killed process last wrote is no longer true.
    state = getattr(definition, "state", None) if Installation.load().queue_is_running else None
    if definition.interface.application.offline:
        return Listening(_("Not listening"), "orange", _("Not listening: its Application is set offline."))
    if state and state.offline_since:
        facts = {"time": clock(state.offline_since), "cause": state.offline_detail}
        return Listening(_("Source offline"), "red", _("Not listening since %(time)s. %(cause)s") % facts)
    if state and state.listening_since:
        return Listening(_("Listening"), "green", _("Listening since %s.") % clock(state.listening_since))
    return Listening(_("Not listening"), "orange", _("Not listening: waiting for the hub to start it."))

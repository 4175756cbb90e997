"""The only way configuration is written: authorise, validate, save, audit.

Each function raises PermissionDenied or ValidationError, and then nothing has changed.
"""

from collections.abc import Iterable
from typing import Any, TypeVar

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import Model, ProtectedError
from django.dispatch import Signal
from django.utils import timezone
from django.utils.translation import gettext as _

from audit.log import Actor, record, via_text
from integrations import exact_json
from integrations.access import agents, granting, scope
from integrations.models import Application, Connection, Credential, Definition, OutboundCredential, Trigger
from integrations.models.fields import ExactJSONField

M = TypeVar("M", bound=Model)

SWITCH_TOOLS = "integrations.switch_mcp_tools"
PERSON_DOORS = ("admin", "command")

# Sent inside the transaction, with `instance`, `actor` and `changed` (field names).
saved = Signal()

# Changes to these are Audit Log actions of their own: (when set, when cleared).
_NOTABLE = {
    "exposed": ("tool_exposed", "tool_switched_off"),
    "writes_frozen": ("writes_frozen", "writes_unfrozen"),
    "offline": ("set_offline", "set_online"),
    "revoked_at": ("revoked", "reinstated"),
}


def save(
    actor: Actor,
    instance: M,
    *,
    related: dict[str, Iterable[Any]] | None = None,
    permission: str | None = None,
) -> list[str]:
    """Returns the names of the fields that changed; with none, nothing is written or recorded.

    `related` sets many-to-many fields. `permission` replaces the model's add or change permission.
    """
    with transaction.atomic():
        stored = _locked(instance)
        permission = permission or permission_for("change" if stored else "add", instance)
        if stored:
            authorise(actor, permission, stored)
        instance.full_clean()
        members = {name: set(values) for name, values in (related or {}).items()}
        changed = _changed_fields(stored, instance, members)
        if stored and not changed:
            return []
        _guard_what_needs_a_person(actor, instance, changed)
        if isinstance(instance, Connection):
            _authorise_borrowing(actor, instance, changed)
        agents.authorise(actor, stored, instance, changed)
        if actor.user and not (changed == ["revoked_at"] and getattr(instance, "revoked_at", None)):
            if stored:
                granting.authorise(actor.user, stored)
            granting.authorise(actor.user, instance, members)
        _attribute(actor, instance)
        instance.save()
        for name in members.keys() & set(changed):
            getattr(instance, name).set(members[name])
        authorise(actor, permission, instance)  # again: the change may have moved it out of reach
        if "exposed" in changed:
            authorise(actor, SWITCH_TOOLS, instance)
        if isinstance(instance, Definition):
            _authorise_reach(actor, instance, changed)
        if isinstance(instance, Trigger) and not (changed == ["active"] and not instance.active):
            authorise_firing(actor, instance.definition)
        _audit(actor, instance, changed, created=stored is None)
        saved.send(instance._meta.concrete_model, instance=instance, actor=actor, changed=changed)
        return changed


def delete(actor: Actor, instance: Model) -> None:
    if actor.via in agents.DOORS:
        raise PermissionDenied(_("An agent deletes nothing: a person does that in the admin."))
    with transaction.atomic():
        authorise(actor, permission_for("delete", instance), instance)
        if actor.user and not isinstance(instance, Credential):  # anyone's token may be ended
            granting.authorise(actor.user, instance)
        if isinstance(instance, Definition):
            for collector in Definition.objects.exclude(forward_to=[]):
                if instance.pk in collector.forward_to:
                    raise ValidationError(_("%s forwards to it.") % collector)
        if isinstance(instance, Credential) and instance.revoked_at is None:
            revoke(actor, instance)
        record(actor, "deleted", instance)
        _attribute(actor, instance)
        try:
            instance.delete()
        except ProtectedError as error:
            kind = next(iter(error.protected_objects))._meta.verbose_name_plural
            raise ValidationError(_("It cannot be deleted while %s refer to it.") % kind) from None


def switch_tool(actor: Actor, exposable: M, on: bool, *, confirmed: bool = False) -> M:
    """Changes the switch alone, on the row as it is stored now."""
    with transaction.atomic():
        current: Any = _locked(exposable) or exposable
        current.exposed, current.equipment_write_confirmed = on, confirmed
        save(actor, current, permission=SWITCH_TOOLS)
        return current


def revoke(actor: Actor, credential: Credential) -> None:
    credential.revoked_at = credential.revoked_at or timezone.now()
    save(actor, credential)


def permission_for(verb: str, instance: Model) -> str:
    noun = instance._meta.model_name
    if isinstance(instance, Definition):
        noun = instance.type
    elif isinstance(instance, Credential):
        noun = {"api_key": "apikey", "inbound": "inboundcredential", "mcp_token": "mcptoken"}[instance.kind]
    elif noun == "hubsettings" and verb == "add":
        verb = "change"
    return f"{instance._meta.app_label}.{verb}_{noun}"


def authorise(actor: Actor, permission: str, target: Model) -> None:
    if actor.user and not scope.controls(actor.user, permission, target):
        raise PermissionDenied(_("Your Role does not allow this on %s.") % target)


def authorise_firing(actor: Actor, definition: Definition) -> None:
    """Or a Trigger would be a way to send what the user's Role does not reach."""
    for each in (definition, *definition.destinations()):
        if actor.user and not scope.controls(actor.user, permission_for("change", each), each):
            raise PermissionDenied(
                _("To fire %s, your Role must allow changing it and all that it forwards to.") % definition
            )


def _authorise_reach(actor: Actor, definition: Definition, changed: list[str]) -> None:
    if "forward_to" in changed:  # or a Collector would be a way into someone else's Interface
        for destination in definition.destinations():
            authorise(actor, permission_for("change", destination), destination)


def _authorise_borrowing(actor: Actor, connection: Connection, changed: list[str]) -> None:
    """The form offers only the Outbound Credentials that the user may see, but a Pack can name any."""
    borrows = any(name in changed and getattr(connection, name) for name in ("credential", "certificate"))
    wanted = [f"integrations.{verb}_outboundcredential" for verb in ("view", "add", "change")]
    if borrows and actor.user and not any(map(actor.user.has_perm, wanted)):
        raise PermissionDenied(_("To choose an Outbound Credential, your Role must allow viewing them."))


def _guard_what_needs_a_person(actor: Actor, instance: Model, changed: list[str]) -> None:
    if actor.via in PERSON_DOORS:
        return
    if "exposed" in changed and getattr(instance, "exposed", False):
        raise PermissionDenied(_("Only a person exposes a tool, in the admin or with expose_tool."))
    if isinstance(instance, OutboundCredential) and {"secret", "hosts"} & set(changed):
        raise PermissionDenied(
            _("Only a person sets a secret or its hosts, in the admin or with set_secret.")
        )
    if isinstance(instance, Application | Connection) and {"offline", "writes_frozen"} & set(changed):
        raise PermissionDenied(_("Only a person freezes writes or sets an Application offline."))


def _locked(instance: M) -> M | None:
    if instance.pk is None:
        return None
    return type(instance)._base_manager.select_for_update().filter(pk=instance.pk).order_by("pk").first()


def _changed_fields(stored: Model | None, instance: Model, members: dict[str, set[Any]]) -> list[str]:
    changed = []
    for field in instance._meta.concrete_fields:
        before = getattr(stored, field.attname) if stored else field.get_default()
        after = getattr(instance, field.attname)
        if isinstance(field, ExactJSONField):  # as text: Python holds 1, 1.0 and true to be equal
            before, after = _stored_text(before), _stored_text(after)
        if not field.primary_key and field.name != "changed_at" and before != after:
            changed.append(field.name)
    for name, values in members.items():
        if values != (set(getattr(stored, name).all()) if stored else set()):
            changed.append(name)
    return changed


def _stored_text(value: Any) -> bytes:
    return exact_json.encode(exact_json.load_stored(exact_json.encode(value)))


def _attribute(actor: Actor, instance: Any) -> None:
    instance._history_user = actor.user
    instance._change_reason = via_text(actor.via)


def _audit(actor: Actor, instance: Model, changed: list[str], created: bool) -> None:
    ordinary = [name for name in changed if name not in _NOTABLE]
    if created or ordinary:
        record(actor, "created" if created else "changed", instance, "" if created else ", ".join(ordinary))
    for name in _NOTABLE.keys() & set(changed):
        when_set, when_cleared = _NOTABLE[name]
        record(actor, when_set if getattr(instance, name) else when_cleared, instance)

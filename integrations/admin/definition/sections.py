"""The cards of the Definition form, in order. A new one is a line here, and its fields in form.py."""

from django.utils.translation import gettext_lazy as _

from integrations.admin.base import Section

_CONTRACT = ("contract_kind", "parameters", "input_schema")
_TOOL = ("exposed", "tool_name", "tool_description", "tool_limit_per_minute")
_RETRY = ("retry_attempts", "retry_first_delay_seconds", "retry_max_delay_seconds")
_ORDER = ("ordering", "ordering_key", "ordering_group", "hold_on_failure")
_SAFEGUARDS = ("equipment_write", "encrypt_content", "idempotent", "expires_after_seconds")

SECTIONS = [
    Section(_("Delivery"), ("interface", "code", "mode", "description", "active"), only="delivery"),
    Section(_("Collector"), ("interface", "code", "active", "description"), only="collector"),
    Section(_("Input Payload"), _CONTRACT, template="hub/definition/contract.html", only="delivery"),
    Section(_("Input Parameters"), _CONTRACT, template="hub/definition/contract.html", only="collector"),
    Section(_("Operation"), ("connection", "content_type", "operation"), template="hub/definition/send.html"),
    Section(
        _("Transformers"),
        ("transformer", "producer_transformers"),
        _("Reshape the payload on its way."),
        template="hub/transformers/section.html",
        only="delivery",
        id="transformers",
    ),
    Section(
        _("Forward to"),
        ("forward_to", "split"),
        _("Each Delivery named here gets what was collected."),
        template="hub/definition/forward.html",
        only="collector",
    ),
    Section(
        _("Receive Validations"),
        (*_TOOL, "webservice"),
        template="hub/definition/exposure.html",
        only="delivery",
        id="exposure",
    ),
    Section(
        _("Calls on demand"),
        (*_TOOL, "tool_return_content"),
        template="hub/definition/exposure.html",
        only="collector",
        id="exposure",
    ),
    Section(
        _("Business Error rules"),
        ("business_errors",),
        _("Refuse a request or a reply that is technically fine."),
        folded=True,
    ),
    Section(
        _("Safeguards"),
        (*_SAFEGUARDS, "requires_approval", "approval_timeout_seconds"),
        folded=True,
        only="delivery",
    ),
    Section(_("Safeguards"), _SAFEGUARDS, folded=True, only="collector"),
    Section(_("Order and retries"), (*_ORDER, *_RETRY), folded=True, only="delivery"),
    Section(_("Retries"), _RETRY, folded=True, only="collector"),
    Section(_("Access"), template="hub/definition/access.html"),
]

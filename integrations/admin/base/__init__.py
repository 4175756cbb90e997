"""What every screen is built on. See docs/admin-development.md."""

from integrations.admin.base.actions import action
from integrations.admin.base.config import ConfigAdmin
from integrations.admin.base.forms import ConfigForm, style
from integrations.admin.base.pages import Page, page
from integrations.admin.base.requests import actor_of, public_url, refusal_text, user_of
from integrations.admin.base.scoped import ScopedAdmin, ScopedFilter, viewable
from integrations.admin.base.sectioned import Section, SectionedAdmin

__all__ = [
    "ConfigAdmin",
    "ConfigForm",
    "Page",
    "ScopedAdmin",
    "ScopedFilter",
    "Section",
    "SectionedAdmin",
    "action",
    "actor_of",
    "page",
    "public_url",
    "refusal_text",
    "style",
    "user_of",
    "viewable",
]

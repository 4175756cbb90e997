from typing import Any

from django.contrib import admin
from django.db.models import Model
from django.http import HttpRequest

from integrations.admin.base.scoped import viewable

SHOWN = 12


def related_lists(request: HttpRequest, owner: Model, *models: type[Model]) -> list[dict[str, Any]]:
    """What belongs to `owner`, with links to see all of it and to add more."""
    key, lists = str(owner._meta.model_name), []
    for model in models:
        screen: Any = admin.site.get_model_admin(model)
        if not screen.has_view_permission(request):
            continue
        rows = list(viewable(request, model._default_manager.filter(**{key: owner}))[: SHOWN + 1])
        lists.append(
            {
                "opts": screen.opts,
                "rows": [(row.code, screen.url("change", row.pk)) for row in rows[:SHOWN]],
                "all_url": len(rows) > SHOWN and f"{screen.url('changelist')}?{key}__id__exact={owner.pk}",
                "add_url": screen.has_add_permission(request) and f"{screen.url('add')}?{key}={owner.pk}",
            }
        )
    return lists

"""What the screens that go through the Pack path share: see the diff, then apply exactly that."""

import hashlib
import zlib
from base64 import b64decode, b64encode
from typing import Any

from django.contrib import messages
from django.core.cache import cache
from django.core.exceptions import BadRequest
from django.db import transaction
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from integrations.admin.base import Page, actor_of, page
from integrations.packs import Result, import_pack

CHANGES_SHOWN = 300  # in a block each; the rest share one
_PROGRESS_STEP = 25
_PROGRESS_SECONDS = 2  # so that a finished import is not taken for the next one


class ReviewPage(Page):
    """Its template includes hub/pack_review.html. `carried` are the fields that Apply posts back."""

    success_url: str
    partial = False

    def review(self, pack: Any, carried: dict[str, Any], **context: Any) -> HttpResponse:
        result = self._import(pack, dry_run=True)
        context = self.get_context_data(
            result=result,
            shown=result.changes[:CHANGES_SHOWN],
            named=result.changes[CHANGES_SHOWN:],
            carried=carried,
            reviewed=_fingerprint(result),
            **context,
        )
        return self.render_to_response(context)

    def apply(self, pack: Any, carried: dict[str, Any], **context: Any) -> HttpResponse:
        """Applies the diff that was reviewed, or nothing."""
        with transaction.atomic():
            result = self._import(pack, switch_off_tools="switch_off_tools" in self.request.POST)
            as_reviewed = _fingerprint(result) == self.request.POST.get("reviewed")
            transaction.set_rollback(not as_reviewed)
        if not as_reviewed:
            messages.warning(self.request, _("The configuration changed meanwhile. Review the diff again."))
            return self.review(pack, carried, **context)
        messages.success(self.request, _("Pack applied: %s") % result.summary)
        if names := ", ".join(result.tools_switched_off):
            messages.warning(self.request, _("Switched off until someone exposes them again: %s.") % names)
        if names := ", ".join(result.secrets_to_set):
            messages.warning(
                self.request, _("Set the secret and hosts under Outbound Credentials: %s.") % names
            )
        return redirect(self.success_url)

    def _import(self, pack: Any, **options: bool) -> Result:
        from redis import RedisError

        is_shown = True

        def progress(done: int, total: int) -> None:
            nonlocal is_shown
            if is_shown and done % _PROGRESS_STEP == 0:
                try:
                    cache.set(_progress_key(self.request), {"done": done, "total": total}, _PROGRESS_SECONDS)
                except RedisError:  # the import needs no Redis
                    is_shown = False

        return import_pack(actor_of(self.request), pack, partial=self.partial, progress=progress, **options)


@page("packs/progress/", "packs_progress")
class Progress(Page):
    permission = None  # it tells a user only of their own import

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        from redis import RedisError

        try:
            return JsonResponse(cache.get(_progress_key(request), {}))
        except RedisError:
            return JsonResponse({})


def _progress_key(request: HttpRequest) -> str:
    return f"pack-progress:{request.user.pk}"


def packed(file: bytes) -> str:
    """The page carries the file from step to step, so that any process can take each request."""
    return b64encode(zlib.compress(file)).decode()


def unpacked(carried: str, limit: int) -> bytes:
    try:
        return zlib.decompressobj().decompress(b64decode(carried), limit + 1)
    except (ValueError, zlib.error):
        raise BadRequest from None


def _fingerprint(result: Result) -> str:
    return hashlib.sha256("\n".join([result.diff, *result.tools_switched_off]).encode()).hexdigest()

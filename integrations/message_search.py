"""Finds messages by a value in them, for the admin and the terminal alike."""

from django.db.models import Exists, OuterRef, Q

from integrations import exact_json
from integrations.models import Attempt

SHORT_ID = 8  # characters, from the end


def holding(text: str, *, in_replies: bool) -> Q:
    as_stored = exact_json.dumps(text)[1:-1]
    content = Q(payload__icontains=as_stored)
    if in_replies:
        replies = Attempt.objects.filter(message=OuterRef("uid"), reply__icontains=as_stored)
        content |= Q(detail__icontains=text) | Q(Exists(replies))
    found = content & Q(encrypted=False)
    # A shorter piece of an id would be found by chance, among the matches of an order number.
    return found | Q(uid__endswith=text.lower()) if len(text) >= SHORT_ID else found

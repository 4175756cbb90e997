"""The parts that the admin's screens share."""

from typing import Any

from django import template
from django.template.loader import render_to_string
from django.utils.html import format_html

register = template.Library()


@register.simple_tag
def icon(name: str) -> str:
    return format_html('<span class="material-symbols-outlined" aria-hidden="true">{}</span>', name)


@register.simple_tag
def badge(text: Any, tone: str = "") -> str:
    """The tones are green, orange, red, blue and violet; with none it is grey."""
    return format_html('<span class="hub-badge {}">{}</span>', tone, text)


@register.simple_tag
def copy_button(text: str = "", *, source: str = "", url: str = "", label: Any = "") -> str:
    """Copies `text`, the element with the id `source`, or the JSON `text` that a POST to `url` gets."""
    return render_to_string(
        "hub/copy_button.html", {"text": text, "source": source, "url": url, "label": label}
    )


@register.simple_tag
def copyable(text: str) -> str:
    return format_html('<span class="hub-copyable"><code>{}</code>{}</span>', text, copy_button(text))


@register.simple_block_tag
def dialog(content: str, id: str, title: Any) -> str:
    """A button with data-dialog-open="`id`" opens it; its data-dialog-url, if any, gives the body."""
    return render_to_string("hub/dialog.html", {"content": content, "id": id, "title": title})

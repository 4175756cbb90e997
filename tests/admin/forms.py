"""Fills in an admin form without a browser, sending what a browser would."""

from django.contrib import admin
from lxml import html


def url_of(row, view="change", *more):
    return admin.site.get_model_admin(type(row)).url(view, row.pk, *more)


def inputs_of(text):
    """{name: values} of a page's main form, or of a fragment."""
    root = html.fromstring(text)
    root = next(iter(root.xpath("//form[.//*[@data-warn-unsaved]]")), root)
    data = {}
    for each in root.xpath(
        ".//*[self::input or self::select or self::textarea][@name][not(ancestor::template)]"
    ):
        if "disabled" in each.attrib or (each.get("type") in ("checkbox", "radio") and not each.checked):
            continue
        if each.tag == "textarea":
            value = (each.text or "").removeprefix("\n").replace("\r\n", "\n").replace("\n", "\r\n")
        elif each.tag == "select":
            value = (each.xpath("option[@selected]/@value") or each.xpath("option/@value") or [""])[0]
        else:
            value = each.get("value", "on" if each.get("type") == "checkbox" else "")
        data.setdefault(each.name, []).append(value)
    return data


def submit(client, url, changes=None, to=None):
    """Opens `url`, changes some inputs (None removes one), and posts the form."""
    data = inputs_of(client.get(url).text) | (changes or {})
    return client.post(to or url, {name: value for name, value in data.items() if value is not None})


def errors_of(response):
    assert response.status_code == 200, "the form was accepted"
    return {name: " ".join(texts) for name, texts in response.context["adminform"].form.errors.items()}


def error_beside(response, name):
    return html.fromstring(response.text).xpath(f"string(//*[@name='{name}']/following-sibling::ul)")

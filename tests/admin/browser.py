"""Chromium for tests. A test fails if its page logs an error or asks another host for anything."""

import re

import pytest
from django.contrib.auth.models import User
from django.db import connections
from playwright.sync_api import expect, sync_playwright

from tests.programs import program

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    """Playwright runs an event loop in this thread, so a module that uses it cannot hold async tests."""
    executable = program("chromium")
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        yield playwright.chromium.launch(executable_path=executable)
        connections.close_all()


@pytest.fixture
def page(browser, request):
    if "hub" in request.fixturenames:  # set up first, so that it outlives a page that is still loading
        request.getfixturevalue("hub")
    context = browser.new_context(
        viewport={"width": 1440, "height": 900}, permissions=["clipboard-read", "clipboard-write"]
    )
    page, problems = context.new_page(), []

    def refuse_outside(route):
        problems.append(f"outside asset: {route.request.url}")
        route.abort()

    # A pattern, not a function: that would hold up every request while a test polls the database.
    context.route(re.compile(r"^https?://(?!(localhost|127\.0\.0\.1)[:/])"), refuse_outside)
    page.on(
        "console",
        lambda line: problems.append(f"{line.text} {line.location}") if line.type == "error" else None,
    )
    page.on("pageerror", lambda error: problems.append(f"{error} {error.stack} on {page.url}"))
    page.on("dialog", lambda dialog: dialog.accept())  # leaving a form with unsaved changes
    yield page
    context.close()
    assert not problems, problems


def sign_in(page, base_url, name, password=None):
    """Returns `visit(path)`, which opens a page of the admin."""
    page.goto(f"{base_url}/admin/login/?next=/admin/")
    page.fill("[name=username]", name)
    page.fill("[name=password]", password or name)
    page.press("[name=password]", "Enter")
    page.wait_for_url(f"{base_url}/admin/")
    return lambda path: page.goto(base_url + path)


@pytest.fixture
def signed_in(page, live_server, transactional_db):
    """Signs `page` in as an administrator, and gives `visit(path)`."""
    User.objects.create_superuser("root", password="root")
    return sign_in(page, live_server.url, "root")

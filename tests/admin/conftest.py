from django.contrib import admin

from tests.admin.browser import browser, page, signed_in  # noqa: F401

admin.autodiscover()

import http.cookiejar
import urllib.request
from urllib.parse import urlencode


class Admin:
    """The first administrator, signed in to a hub in another process."""

    def __init__(self, url, password):
        self.url, self.cookies = url, http.cookiejar.CookieJar()
        handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor(self.cookies)
        self.browser = urllib.request.build_opener(*handlers)
        self.open("/admin/login/")
        self.open("/admin/login/", username="admin", password=password, next="/admin/")

    def open(self, path, **form):
        if form:
            form["csrfmiddlewaretoken"] = {each.name: each.value for each in self.cookies}["csrftoken"]
        with self.browser.open(self.url + path, urlencode(form).encode() or None) as page:
            return page.read().decode()

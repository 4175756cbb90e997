"""Installs the hub in a clean environment outside the checkout, and tries its demo.

    python -m tests.check_install [--git] [--python PROGRAM]

It downloads every dependency, so CI runs it and `make test` does not.
"""

import argparse
import json
import re
import subprocess
import sys
import urllib.request
import zipfile

from benchmarks.harness import ROOT, installation
from tests.docs.admin import Admin
from tests.programs import eventually, free_port

PACKAGES = ("cms", "mcp_server", "integrations", "audit")
# Drivers load on first use, so only this shows that requirements.txt has them all.
IMPORT_EVERYTHING = f"""
import importlib, pkgutil
from django.contrib import admin
admin.autodiscover()
for package in {PACKAGES}:
    for module in pkgutil.walk_packages(importlib.import_module(package).__path__, package + "."):
        importlib.import_module(module.name)
"""


def build_wheel(pip, folder):
    subprocess.check_call([pip, "wheel", "--quiet", "--no-deps", "--wheel-dir", folder, ROOT])
    (wheel,) = folder.glob("*.whl")
    listing = ["git", "ls-files", *PACKAGES, "templates", "*.mo"]
    tracked = subprocess.check_output(listing, cwd=ROOT, text=True).splitlines()
    expected = {re.sub("^templates/", "cms/templates/", name) for name in tracked}
    with zipfile.ZipFile(wheel) as archive:
        assert not (lacking := expected - set(archive.namelist())), f"The wheel lacks {sorted(lacking)}"
    return wheel


def try_demo(site, cms):
    outside = ["env", "-u", "PYTHONPATH", "-C", site.folder, cms]
    subprocess.check_call([*outside, "shell", "-v0", "-c", IMPORT_EVERYTHING], env=site.environment)
    port = free_port()
    demo = site.start([*outside, "serve", "--demo", "--port", port], port)
    printed = eventually(lambda: re.search(r"(?s)Password +(\w+).*\n(curl [^\n]*)\n", demo.log.read_text()))
    reply = json.loads(subprocess.check_output(printed[2], shell=True))
    assert reply["result"]["structuredContent"]["content"]["order"] == "WO-1001", reply

    admin = Admin(demo.url, printed[1])
    pages = "".join(map(admin.open, ("/admin/", "/admin/mcp-servers/", "/api/docs/")))
    assert "get_order" in pages
    assets = set(re.findall(r'(?:href|src)="(/static/[^"]+)', pages))
    assert "/static/hub/hub.css" in assets
    for asset in assets:
        admin.browser.open(demo.url + asset).close()  # raises unless it is there
    portuguese = urllib.request.Request(demo.url + "/admin/", headers={"Accept-Language": "pt-BR"})
    assert b'lang="pt-br"' in admin.browser.open(portuguese).read()
    assert demo.stop() == 0


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--git", action="store_true", help="from the checkout's git URL, not from a wheel")
    parser.add_argument("--python", default=sys.executable)
    options = parser.parse_args()
    with installation() as site:
        subprocess.check_call([options.python, "-m", "venv", site.folder / "venv"])
        programs = site.folder / "venv" / "bin"
        source = f"git+{ROOT.as_uri()}" if options.git else build_wheel(programs / "pip", site.folder)
        subprocess.check_call([programs / "pip", "install", "--quiet", source])
        try_demo(site, programs / "cms")
    print("The installed hub serves its admin and answers a tool call.")


if __name__ == "__main__":
    main()

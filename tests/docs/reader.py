"""Follows a page of the docs as its reader would, with real processes.

A fenced block after "Save this as `name`:" is saved, and an `sh` block is run. A `text` block must be in the
output of the commands before it, where … stands for anything. A `console` block installs, which
tests/check_install.py tries.

Each port in the docs is replaced by a free one, so nothing is sent to a port that the test did not open.
"""

import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import suppress

from benchmarks.harness import ROOT
from tests.docs.admin import Admin
from tests.programs import eventually, free_port

_PROSE_AND_BLOCK = re.compile(r"(.*?)^```(\w+)\n(.*?)^```\n", re.DOTALL | re.MULTILINE)
# A reader who is too quick for the queue looks again.
_ONLY_LOOKS = re.compile(r"cms messages|cms call_tool \w+ read_|(FILES=.*\n)?cat |curl -s \S+$")


class Reader:
    def __init__(self, site):
        self.site, self.running, self.output, self.password = site, {}, "", ""
        self.ports = {usual: str(free_port()) for usual in ("8000", "8001", "9001", "5020")}
        self.home = site.folder / "home"
        (programs := self.home / "bin").mkdir(parents=True)
        self.cms = programs / "cms"
        self.cms.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, str(ROOT / "manage.py")])} "$@"\n')
        self.cms.chmod(0o700)
        self.environment = site.environment | {"PATH": f"{programs}:{os.environ['PATH']}", "NO_PROXY": "*"}
        # What the prose asks of the reader's hands.
        self.gestures = {
            "Stop the demo with Ctrl-C": lambda: self.interrupt("serve"),
            "Stop the simulator with Ctrl-C": lambda: self.interrupt("simulate"),
            "Kill the hub with `kill -9`": lambda: self.running["serve"].stop(signal.SIGKILL),
            "Press **Approve**": self.approve,
            "press **Run now**": self.run_now,
        }

    def follow(self, page):
        text = (ROOT / "docs" / page).read_text(encoding="utf-8")
        text = re.sub(r"(?<=127\.0\.0\.1:)\d+|(?<=--port )\d+", lambda port: self.ports[port[0]], text)
        command = ""
        for prose, language, block in _PROSE_AND_BLOCK.findall(text):
            for words, gesture in self.gestures.items():
                if words in prose:
                    gesture()
            if name := re.search(r"Save this as `(.+)`:\s*$", prose):
                (self.home / name[1]).write_text(block, encoding="utf-8")
            elif language == "sh":
                self.type(command := block)
            elif language == "text":
                self.expect(block, command)
            else:
                assert language == "console", f"{page} has a block that nothing runs:\n{block}"
        assert command, f"{page} has no commands"

    def type(self, block):
        if block.startswith(("cms serve", "cms simulate")):
            return self.start(*block.split()[1:])
        script = f"set -a -e -o pipefail\n{block}\nenv -0 > .variables"
        done = subprocess.run(
            ["bash", "-c", script], cwd=self.home, env=self.environment, capture_output=True, text=True
        )
        self.output = done.stdout + done.stderr
        assert done.returncode == 0 or _ONLY_LOOKS.match(block), f"{block}\n{self.output}"
        if done.returncode == 0:
            variables = (self.home / ".variables").read_text().split("\0")[:-1]
            self.environment = dict(each.split("=", 1) for each in variables)

    def start(self, name, *options):
        if name == "simulate":
            options = ("--web", self.ports["9001"], "--oven", self.ports["5020"], "--tank", "0")
        elif "--port" not in options:
            options = (*options, "--port", self.ports["8000"])
        process = self.running[name] = self.site.start([self.cms, name, *options], 0, self.environment)
        eventually(lambda: "127.0.0.1" in process.log.read_text() or process.popen.poll() is not None, 90)
        printed = process.log.read_text()
        assert process.popen.poll() is None, printed
        if name == "serve":
            self.url = re.search(r"(http://\S+)/admin/", printed)[1]
            self.password = next(iter(re.findall(r"with the password (\w+)", printed)), self.password)

    def interrupt(self, name):
        assert self.running[name].stop(signal.SIGINT) == 0

    def expect(self, block, command):
        pattern = ".*".join(r"\s+".join(map(re.escape, part.split())) for part in block.split("…"))

        def is_shown():
            return re.search(pattern, self.output, re.DOTALL)

        if _ONLY_LOOKS.match(command):
            with suppress(AssertionError):
                eventually(lambda: is_shown() or self.type(command))
        assert is_shown(), f"{command}\nshould show\n{block}\nbut shows\n{self.output}"

    def approve(self):
        admin = Admin(self.url, self.password)
        message = re.search(r'name="message" value="(.+?)"', admin.open("/admin/approvals/"))[1]
        assert "Approved." in admin.open("/admin/approvals/", verdict="approve", message=message)

    def run_now(self):
        admin = Admin(self.url, self.password)
        trigger = re.search(r'href="(\S+/trigger/\d+/change/)', admin.open("/admin/integrations/trigger/"))[1]
        admin.open(re.search(r'action="(\S+run_now\S*)"', admin.open(trigger))[1], confirmed="1")

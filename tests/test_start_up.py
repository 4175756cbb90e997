"""What a process loads and checks before it does its work."""

import subprocess
import sys

import pytest

from benchmarks.harness import ROOT, installation
from integrations import __version__

NOT_FOR_A_COMMAND = {"integrations.admin", "rest_framework.views", "psycopg", "openai", "sqlalchemy", "rich"}


def test_a_command_loads_no_screen_and_no_driver():
    script = "import sys; from cms.cli import main; main(); print(*sys.modules)"
    with installation() as site:
        command = [sys.executable, "-c", script, "messages", "--json"]
        loaded = subprocess.check_output(command, env=site.environment, cwd=ROOT, text=True).split()
    assert "integrations.models" in loaded
    assert NOT_FOR_A_COMMAND.isdisjoint(loaded)


def test_the_deployment_checks_are_clean_with_an_https_address_and_warn_without():
    with installation() as site:
        assert "security.W012" in site.run("check", "--deploy").stderr
        site.environment["CMS_PUBLIC_URL"] = "https://hub.example.com"
        assert "no issues" in site.manage("check", "--deploy", "--fail-level", "WARNING")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("CMS_TIME_ZONE", "Berlin"),
        ("CMS_LOG_LEVEL", "loud"),
        ("CMS_SYNC_WAIT_SECONDS", "1m"),
        ("CMS_ALERT_BACKLOG_MINUTES", "-5"),
    ],
)
def test_a_bad_setting_stops_the_start_with_a_hint(name, value):
    with installation(**{name: value}) as site:
        refusal = site.run("messages").stderr
    assert refusal.startswith(f"Cannot start: {name} must be")
    assert repr(value) in refusal


def test_djangos_own_commands_do_not_mislead():
    with installation() as site:
        assert site.manage("--version") == __version__
        assert "Use `serve`" in site.run("runserver", "--help").stderr
        assert "user 'admin' does not exist" in site.run("changepassword", "admin").stderr

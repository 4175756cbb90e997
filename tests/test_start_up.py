"""What a process loads and checks before it does its work."""

import subprocess
import sys

from benchmarks.harness import ROOT, installation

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

import os

import pytest
from hypothesis import HealthCheck, settings

from tests.connectors.device_fixtures import plc, shared_plc, shared_tank, tank  # noqa: F401 - fixtures
from tests.database import django_db_setup  # noqa: F401 - a fixture
from tests.hub import destination, hub  # noqa: F401 - fixtures
from tests.postgres import postgres  # noqa: F401 - a fixture

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs every program, so a skip there hides a broken set-up."""
    report = yield
    if report.skipped and os.environ.get("CMS_TESTS_FORBID_SKIPS"):
        report.outcome, report.longrepr = "failed", f"Skipped where skips are forbidden: {report.longrepr}"
    return report

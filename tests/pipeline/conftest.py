from tests.mcp.conftest import key, link  # noqa: F401 - fixtures

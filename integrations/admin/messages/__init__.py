from integrations.admin.messages import approvals, screen  # noqa: F401 - each registers itself

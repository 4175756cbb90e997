"""Counters. They are stored on their own, so they outlive messages."""

from django.db import models

from integrations.models.definition import Definition


class ToolUsage(models.Model):
    definition = models.ForeignKey(Definition, models.CASCADE, related_name="usage", db_index=False)
    caller = models.CharField(max_length=40)  # as Message.caller
    caller_name = models.CharField(max_length=150)
    calls = models.BigIntegerField(default=0)
    failures = models.BigIntegerField(default=0)
    last_used_at = models.DateTimeField()
    last_failed = models.BooleanField(default=False)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["definition", "caller"], name="usage_unique")]

    def __str__(self) -> str:
        return f"{self.caller_name}: {self.calls} calls"


class Traffic(models.Model):
    """A Definition's messages and final failures in one hour, for charts that need not count messages."""

    hour = models.DateTimeField()
    definition = models.ForeignKey(Definition, models.CASCADE, related_name="traffic", db_index=False)
    messages = models.BigIntegerField(default=0)
    failures = models.BigIntegerField(default=0)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["hour", "definition"], name="traffic_unique")]

    def __str__(self) -> str:
        return f"{self.hour:%Y-%m-%d %H}h: {self.messages} messages"

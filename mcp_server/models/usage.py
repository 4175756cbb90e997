from django.db import models


class OfferUsage(models.Model):
    """How often one caller read a resource or got a prompt."""

    # Exactly one is set.
    resource = models.ForeignKey("Resource", models.CASCADE, null=True, related_name="usage", db_index=False)
    resourcefolder = models.ForeignKey(
        "ResourceFolder", models.CASCADE, null=True, related_name="usage", db_index=False
    )
    prompt = models.ForeignKey("Prompt", models.CASCADE, null=True, related_name="usage", db_index=False)
    caller = models.CharField(max_length=40)  # as Message.caller
    caller_name = models.CharField(max_length=150)
    calls = models.BigIntegerField(default=0)
    failures = models.BigIntegerField(default=0)
    last_used_at = models.DateTimeField()
    last_failed = models.BooleanField(default=False)

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=[kind, "caller"], name=f"{kind}_usage_unique")
            for kind in ("resource", "resourcefolder", "prompt")
        ]

    def __str__(self) -> str:
        return f"{self.caller_name}: {self.calls} calls"

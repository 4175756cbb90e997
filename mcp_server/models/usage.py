from django.db import models


class OfferUsage(models.Model):
    """How often one caller read a resource or got a prompt."""

    offer = models.CharField(max_length=40)  # an Offer's `key`
    caller = models.CharField(max_length=40)  # as Message.caller
    caller_name = models.CharField(max_length=150)
    calls = models.BigIntegerField(default=0)
    failures = models.BigIntegerField(default=0)
    last_used_at = models.DateTimeField()
    last_failed = models.BooleanField(default=False)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["offer", "caller"], name="offer_usage_unique")]

    def __str__(self) -> str:
        return f"{self.caller_name}: {self.calls} calls"

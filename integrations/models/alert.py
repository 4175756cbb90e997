from django.db import models


class SentAlert(models.Model):
    """The last thing a channel was told about a topic, so that a restart repeats nothing."""

    channel = models.CharField(max_length=20)
    topic = models.CharField(max_length=60)
    state = models.CharField(max_length=40)
    sent_at = models.DateTimeField()

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["channel", "topic"], name="sent_alert_unique")]

    def __str__(self) -> str:
        return f"{self.channel}: {self.topic} {self.state}"

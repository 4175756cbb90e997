import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "at",
                    models.DateTimeField(
                        db_index=True, default=django.utils.timezone.now, verbose_name="when"
                    ),
                ),
                ("actor", models.CharField(db_index=True, max_length=150, verbose_name="who")),
                ("via", models.CharField(max_length=20, verbose_name="via")),
                ("action", models.CharField(db_index=True, max_length=40, verbose_name="action")),
                ("target_type", models.CharField(blank=True, max_length=100, verbose_name="kind")),
                ("target_id", models.CharField(blank=True, max_length=64)),
                ("target", models.TextField(blank=True, verbose_name="what")),
                ("detail", models.TextField(blank=True, verbose_name="detail")),
            ],
            options={
                "verbose_name": "Audit Log entry",
                "verbose_name_plural": "Audit Log",
                "ordering": ["-id"],
                "default_permissions": ["view"],
            },
        ),
    ]

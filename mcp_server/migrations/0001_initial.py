import django.core.validators
import django.db.models.deletion
import simple_history.models
from django.conf import settings
from django.db import migrations, models

import integrations.models.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("integrations", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="HistoricalPrompt",
            fields=[
                (
                    "id",
                    models.BigIntegerField(auto_created=True, blank=True, db_index=True, verbose_name="ID"),
                ),
                (
                    "code",
                    models.CharField(
                        max_length=64,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[A-Za-z0-9_-]{1,64}\\Z", "Use 1 to 64 letters, digits, _ or -."
                            )
                        ],
                        verbose_name="code",
                    ),
                ),
                ("description", models.TextField(blank=True, verbose_name="description")),
                (
                    "title",
                    models.CharField(
                        blank=True, help_text="Its name for people.", max_length=200, verbose_name="title"
                    ),
                ),
                ("exposed", models.BooleanField(default=False, verbose_name="Expose over MCP")),
                (
                    "limit_per_minute",
                    models.PositiveBigIntegerField(
                        default=120,
                        help_text="For each credential.",
                        validators=[django.core.validators.MinValueValidator(1)],
                        verbose_name="limit per minute",
                    ),
                ),
                (
                    "arguments",
                    integrations.models.fields.ExactJSONField(
                        blank=True, default=list, verbose_name="arguments"
                    ),
                ),
                (
                    "template",
                    models.TextField(
                        blank=True,
                        help_text="The message. {{ line }} stands for the argument line.",
                        verbose_name="template",
                    ),
                ),
                (
                    "script",
                    models.TextField(
                        blank=True,
                        help_text="Python. It is given arguments, caller and application, and returns the messages.",
                        verbose_name="script",
                    ),
                ),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                ("history_change_reason", models.TextField(null=True)),
                (
                    "history_type",
                    models.CharField(
                        choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1
                    ),
                ),
                (
                    "application",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="integrations.application",
                        verbose_name="Application",
                    ),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "interface",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="integrations.interface",
                        verbose_name="Interface",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical Prompt",
                "verbose_name_plural": "historical Prompts",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalResource",
            fields=[
                (
                    "id",
                    models.BigIntegerField(auto_created=True, blank=True, db_index=True, verbose_name="ID"),
                ),
                (
                    "code",
                    models.CharField(
                        max_length=64,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[A-Za-z0-9_-]{1,64}\\Z", "Use 1 to 64 letters, digits, _ or -."
                            )
                        ],
                        verbose_name="code",
                    ),
                ),
                ("description", models.TextField(blank=True, verbose_name="description")),
                (
                    "title",
                    models.CharField(
                        blank=True, help_text="Its name for people.", max_length=200, verbose_name="title"
                    ),
                ),
                ("exposed", models.BooleanField(default=False, verbose_name="Expose over MCP")),
                (
                    "limit_per_minute",
                    models.PositiveBigIntegerField(
                        default=120,
                        help_text="For each credential.",
                        validators=[django.core.validators.MinValueValidator(1)],
                        verbose_name="limit per minute",
                    ),
                ),
                (
                    "uri",
                    models.CharField(
                        help_text="Such as plant://manual, or a template such as plant://orders/{number}.",
                        max_length=500,
                        verbose_name="URI",
                    ),
                ),
                (
                    "mime_type",
                    models.CharField(
                        default="text/plain",
                        max_length=200,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[\\w.+-]+/[\\w.+-]+( *;[ -~]*)?\\Z",
                                "Give a MIME type, such as text/markdown.",
                            )
                        ],
                        verbose_name="MIME type",
                    ),
                ),
                ("category", models.CharField(blank=True, max_length=200, verbose_name="category")),
                (
                    "tags",
                    integrations.models.fields.ExactJSONField(blank=True, default=list, verbose_name="tags"),
                ),
                (
                    "text",
                    models.TextField(
                        blank=True,
                        help_text="In a URI template, {{ number }} stands for the variable.",
                        verbose_name="text",
                    ),
                ),
                ("base64", models.TextField(blank=True, verbose_name="file")),
                (
                    "script",
                    models.TextField(
                        blank=True,
                        help_text="Python. It is given uri, arguments, caller and application, and returns the content.",
                        verbose_name="script",
                    ),
                ),
                (
                    "variables",
                    integrations.models.fields.ExactJSONField(
                        blank=True, default=list, verbose_name="suggestions for variables"
                    ),
                ),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                ("history_change_reason", models.TextField(null=True)),
                (
                    "history_type",
                    models.CharField(
                        choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1
                    ),
                ),
                (
                    "application",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="integrations.application",
                        verbose_name="Application",
                    ),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "interface",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="integrations.interface",
                        verbose_name="Interface",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical Resource",
                "verbose_name_plural": "historical Resources",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalResourceFolder",
            fields=[
                (
                    "id",
                    models.BigIntegerField(auto_created=True, blank=True, db_index=True, verbose_name="ID"),
                ),
                (
                    "code",
                    models.CharField(
                        max_length=64,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[A-Za-z0-9_-]{1,64}\\Z", "Use 1 to 64 letters, digits, _ or -."
                            )
                        ],
                        verbose_name="code",
                    ),
                ),
                ("description", models.TextField(blank=True, verbose_name="description")),
                (
                    "title",
                    models.CharField(
                        blank=True, help_text="Its name for people.", max_length=200, verbose_name="title"
                    ),
                ),
                ("exposed", models.BooleanField(default=False, verbose_name="Expose over MCP")),
                (
                    "limit_per_minute",
                    models.PositiveBigIntegerField(
                        default=120,
                        help_text="For each credential.",
                        validators=[django.core.validators.MinValueValidator(1)],
                        verbose_name="limit per minute",
                    ),
                ),
                (
                    "path",
                    models.CharField(
                        blank=True,
                        help_text="A remote route, a folder of files, or an HTTP path such as /files/{id}.",
                        max_length=500,
                        verbose_name="path",
                    ),
                ),
                (
                    "script",
                    models.TextField(
                        blank=True,
                        help_text="Optional Python. It is given caller, application and documents, and returns the list.",
                        verbose_name="listing script",
                    ),
                ),
                (
                    "shared_account",
                    models.BooleanField(
                        default=False,
                        help_text="The Connection is not delegated, so every caller reads with the hub's own account.",
                        verbose_name="shared account",
                    ),
                ),
                (
                    "max_entries",
                    models.PositiveIntegerField(
                        default=1000,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(100000),
                        ],
                        verbose_name="most documents",
                    ),
                ),
                (
                    "max_document_bytes",
                    models.PositiveIntegerField(
                        default=10485760,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(10485760),
                        ],
                        verbose_name="largest document (bytes)",
                    ),
                ),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                ("history_change_reason", models.TextField(null=True)),
                (
                    "history_type",
                    models.CharField(
                        choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1
                    ),
                ),
                (
                    "application",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="integrations.application",
                        verbose_name="Application",
                    ),
                ),
                (
                    "connection",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="integrations.connection",
                        verbose_name="Connection",
                    ),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "interface",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="integrations.interface",
                        verbose_name="Interface",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical Resource folder",
                "verbose_name_plural": "historical Resource folders",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="Prompt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "code",
                    models.CharField(
                        max_length=64,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[A-Za-z0-9_-]{1,64}\\Z", "Use 1 to 64 letters, digits, _ or -."
                            )
                        ],
                        verbose_name="code",
                    ),
                ),
                ("description", models.TextField(blank=True, verbose_name="description")),
                (
                    "title",
                    models.CharField(
                        blank=True, help_text="Its name for people.", max_length=200, verbose_name="title"
                    ),
                ),
                ("exposed", models.BooleanField(default=False, verbose_name="Expose over MCP")),
                (
                    "limit_per_minute",
                    models.PositiveBigIntegerField(
                        default=120,
                        help_text="For each credential.",
                        validators=[django.core.validators.MinValueValidator(1)],
                        verbose_name="limit per minute",
                    ),
                ),
                ("changed_at", models.DateTimeField(auto_now=True)),
                (
                    "arguments",
                    integrations.models.fields.ExactJSONField(
                        blank=True, default=list, verbose_name="arguments"
                    ),
                ),
                (
                    "template",
                    models.TextField(
                        blank=True,
                        help_text="The message. {{ line }} stands for the argument line.",
                        verbose_name="template",
                    ),
                ),
                (
                    "script",
                    models.TextField(
                        blank=True,
                        help_text="Python. It is given arguments, caller and application, and returns the messages.",
                        verbose_name="script",
                    ),
                ),
                (
                    "application",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        to="integrations.application",
                        verbose_name="Application",
                    ),
                ),
                (
                    "interface",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        to="integrations.interface",
                        verbose_name="Interface",
                    ),
                ),
            ],
            options={
                "verbose_name": "Prompt",
                "verbose_name_plural": "Prompts",
                "ordering": ["application__code", "code"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Resource",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "code",
                    models.CharField(
                        max_length=64,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[A-Za-z0-9_-]{1,64}\\Z", "Use 1 to 64 letters, digits, _ or -."
                            )
                        ],
                        verbose_name="code",
                    ),
                ),
                ("description", models.TextField(blank=True, verbose_name="description")),
                (
                    "title",
                    models.CharField(
                        blank=True, help_text="Its name for people.", max_length=200, verbose_name="title"
                    ),
                ),
                ("exposed", models.BooleanField(default=False, verbose_name="Expose over MCP")),
                (
                    "limit_per_minute",
                    models.PositiveBigIntegerField(
                        default=120,
                        help_text="For each credential.",
                        validators=[django.core.validators.MinValueValidator(1)],
                        verbose_name="limit per minute",
                    ),
                ),
                ("changed_at", models.DateTimeField(auto_now=True)),
                (
                    "uri",
                    models.CharField(
                        help_text="Such as plant://manual, or a template such as plant://orders/{number}.",
                        max_length=500,
                        verbose_name="URI",
                    ),
                ),
                (
                    "mime_type",
                    models.CharField(
                        default="text/plain",
                        max_length=200,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[\\w.+-]+/[\\w.+-]+( *;[ -~]*)?\\Z",
                                "Give a MIME type, such as text/markdown.",
                            )
                        ],
                        verbose_name="MIME type",
                    ),
                ),
                ("category", models.CharField(blank=True, max_length=200, verbose_name="category")),
                (
                    "tags",
                    integrations.models.fields.ExactJSONField(blank=True, default=list, verbose_name="tags"),
                ),
                (
                    "text",
                    models.TextField(
                        blank=True,
                        help_text="In a URI template, {{ number }} stands for the variable.",
                        verbose_name="text",
                    ),
                ),
                ("base64", models.TextField(blank=True, verbose_name="file")),
                (
                    "script",
                    models.TextField(
                        blank=True,
                        help_text="Python. It is given uri, arguments, caller and application, and returns the content.",
                        verbose_name="script",
                    ),
                ),
                (
                    "variables",
                    integrations.models.fields.ExactJSONField(
                        blank=True, default=list, verbose_name="suggestions for variables"
                    ),
                ),
                (
                    "application",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        to="integrations.application",
                        verbose_name="Application",
                    ),
                ),
                (
                    "interface",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        to="integrations.interface",
                        verbose_name="Interface",
                    ),
                ),
            ],
            options={
                "verbose_name": "Resource",
                "verbose_name_plural": "Resources",
                "ordering": ["application__code", "code"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="ResourceFolder",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "code",
                    models.CharField(
                        max_length=64,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[A-Za-z0-9_-]{1,64}\\Z", "Use 1 to 64 letters, digits, _ or -."
                            )
                        ],
                        verbose_name="code",
                    ),
                ),
                ("description", models.TextField(blank=True, verbose_name="description")),
                (
                    "title",
                    models.CharField(
                        blank=True, help_text="Its name for people.", max_length=200, verbose_name="title"
                    ),
                ),
                ("exposed", models.BooleanField(default=False, verbose_name="Expose over MCP")),
                (
                    "limit_per_minute",
                    models.PositiveBigIntegerField(
                        default=120,
                        help_text="For each credential.",
                        validators=[django.core.validators.MinValueValidator(1)],
                        verbose_name="limit per minute",
                    ),
                ),
                ("changed_at", models.DateTimeField(auto_now=True)),
                (
                    "path",
                    models.CharField(
                        blank=True,
                        help_text="A remote route, a folder of files, or an HTTP path such as /files/{id}.",
                        max_length=500,
                        verbose_name="path",
                    ),
                ),
                (
                    "script",
                    models.TextField(
                        blank=True,
                        help_text="Optional Python. It is given caller, application and documents, and returns the list.",
                        verbose_name="listing script",
                    ),
                ),
                (
                    "shared_account",
                    models.BooleanField(
                        default=False,
                        help_text="The Connection is not delegated, so every caller reads with the hub's own account.",
                        verbose_name="shared account",
                    ),
                ),
                (
                    "max_entries",
                    models.PositiveIntegerField(
                        default=1000,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(100000),
                        ],
                        verbose_name="most documents",
                    ),
                ),
                (
                    "max_document_bytes",
                    models.PositiveIntegerField(
                        default=10485760,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(10485760),
                        ],
                        verbose_name="largest document (bytes)",
                    ),
                ),
                (
                    "application",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        to="integrations.application",
                        verbose_name="Application",
                    ),
                ),
                (
                    "connection",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        to="integrations.connection",
                        verbose_name="Connection",
                    ),
                ),
                (
                    "interface",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        to="integrations.interface",
                        verbose_name="Interface",
                    ),
                ),
            ],
            options={
                "verbose_name": "Resource folder",
                "verbose_name_plural": "Resource folders",
                "ordering": ["application__code", "code"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="OfferUsage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("caller", models.CharField(max_length=40)),
                ("caller_name", models.CharField(max_length=150)),
                ("calls", models.BigIntegerField(default=0)),
                ("failures", models.BigIntegerField(default=0)),
                ("last_used_at", models.DateTimeField()),
                ("last_failed", models.BooleanField(default=False)),
                (
                    "prompt",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="usage",
                        to="mcp_server.prompt",
                    ),
                ),
                (
                    "resource",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="usage",
                        to="mcp_server.resource",
                    ),
                ),
                (
                    "resourcefolder",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="usage",
                        to="mcp_server.resourcefolder",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AddConstraint(
            model_name="prompt",
            constraint=models.UniqueConstraint(
                fields=("application", "code"),
                name="prompt_code_unique",
                violation_error_message="This code is already used in this Application.",
            ),
        ),
        migrations.AddConstraint(
            model_name="resource",
            constraint=models.UniqueConstraint(
                fields=("application", "code"),
                name="resource_code_unique",
                violation_error_message="This code is already used in this Application.",
            ),
        ),
        migrations.AddConstraint(
            model_name="resource",
            constraint=models.UniqueConstraint(fields=("application", "uri"), name="resource_uri_unique"),
        ),
        migrations.AddConstraint(
            model_name="resourcefolder",
            constraint=models.UniqueConstraint(
                fields=("application", "code"),
                name="resourcefolder_code_unique",
                violation_error_message="This code is already used in this Application.",
            ),
        ),
        migrations.AddConstraint(
            model_name="offerusage",
            constraint=models.UniqueConstraint(fields=("resource", "caller"), name="resource_usage_unique"),
        ),
        migrations.AddConstraint(
            model_name="offerusage",
            constraint=models.UniqueConstraint(
                fields=("resourcefolder", "caller"), name="resourcefolder_usage_unique"
            ),
        ),
        migrations.AddConstraint(
            model_name="offerusage",
            constraint=models.UniqueConstraint(fields=("prompt", "caller"), name="prompt_usage_unique"),
        ),
    ]

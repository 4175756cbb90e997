import django.core.validators
import django.db.models.deletion
import django.utils.timezone
import simple_history.models
from django.conf import settings
from django.db import migrations, models

import integrations.models.collector_state
import integrations.models.fields
import integrations.models.trigger


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Application",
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
                        help_text="Part of the Application's MCP and REST addresses.",
                        max_length=64,
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[A-Za-z0-9_-]{1,64}\\Z", "Use 1 to 64 letters, digits, _ or -."
                            )
                        ],
                        verbose_name="code",
                    ),
                ),
                ("name", models.CharField(blank=True, max_length=200, verbose_name="name")),
                ("description", models.TextField(blank=True, verbose_name="description")),
                (
                    "offline",
                    models.BooleanField(
                        default=False,
                        help_text="Nothing is sent to it. Queued messages wait.",
                        verbose_name="offline",
                    ),
                ),
            ],
            options={
                "verbose_name": "Application",
                "verbose_name_plural": "Applications",
                "ordering": ["code"],
            },
        ),
        migrations.CreateModel(
            name="Definition",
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
                ("exposed", models.BooleanField(default=False, verbose_name="Expose as MCP tool")),
                (
                    "tool_name",
                    models.CharField(
                        blank=True,
                        max_length=64,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[A-Za-z0-9_-]{1,64}\\Z", "Use 1 to 64 letters, digits, _ or -."
                            )
                        ],
                        verbose_name="tool name",
                    ),
                ),
                ("tool_description", models.TextField(blank=True, verbose_name="description for the AI")),
                (
                    "tool_limit_per_minute",
                    models.PositiveBigIntegerField(
                        blank=True,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(1)],
                        verbose_name="limit per minute",
                    ),
                ),
                (
                    "tool_return_content",
                    models.BooleanField(default=False, verbose_name="Return collected content to the AI"),
                ),
                (
                    "mode",
                    models.CharField(
                        choices=[("sync", "Synchronous"), ("async", "Through the queue")],
                        default="async",
                        max_length=5,
                        verbose_name="mode",
                    ),
                ),
                (
                    "idempotent",
                    models.BooleanField(
                        blank=True,
                        help_text="A repeat does no harm, so an unknown outcome is tried again. Unset: by the operation.",
                        null=True,
                        verbose_name="idempotent",
                    ),
                ),
                (
                    "ordering",
                    models.CharField(
                        choices=[
                            ("strict", "One at a time, in order"),
                            ("key", "In order for each key"),
                            ("none", "Any order"),
                        ],
                        default="strict",
                        max_length=6,
                        verbose_name="ordering",
                    ),
                ),
                (
                    "ordering_key",
                    models.CharField(
                        blank=True,
                        help_text="An expression, such as input.order.",
                        max_length=500,
                        verbose_name="ordering key",
                    ),
                ),
                (
                    "ordering_group",
                    models.CharField(
                        blank=True,
                        help_text="This Application's Deliveries with the same group keep one order between them.",
                        max_length=64,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[A-Za-z0-9_-]{1,64}\\Z", "Use 1 to 64 letters, digits, _ or -."
                            )
                        ],
                        verbose_name="ordering group",
                    ),
                ),
                (
                    "hold_on_failure",
                    models.BooleanField(
                        default=False,
                        help_text="After a final failure, later messages with its key wait until a person settles it.",
                        verbose_name="hold on failure",
                    ),
                ),
                (
                    "retry_attempts",
                    models.PositiveIntegerField(
                        default=8,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(10000),
                        ],
                        verbose_name="attempts",
                    ),
                ),
                (
                    "retry_first_delay_seconds",
                    models.FloatField(
                        default=1,
                        validators=[
                            django.core.validators.MinValueValidator(0.01),
                            django.core.validators.MaxValueValidator(31536000),
                        ],
                        verbose_name="first delay (seconds)",
                    ),
                ),
                (
                    "retry_max_delay_seconds",
                    models.FloatField(
                        default=300,
                        validators=[
                            django.core.validators.MinValueValidator(0.01),
                            django.core.validators.MaxValueValidator(31536000),
                        ],
                        verbose_name="longest delay (seconds)",
                    ),
                ),
                (
                    "expires_after_seconds",
                    models.FloatField(
                        blank=True,
                        help_text="Empty means 120 for an equipment write, and never for anything else.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0.01),
                            django.core.validators.MaxValueValidator(31536000),
                        ],
                        verbose_name="expires after (seconds)",
                    ),
                ),
                ("requires_approval", models.BooleanField(default=False, verbose_name="requires approval")),
                (
                    "approval_timeout_seconds",
                    models.FloatField(
                        default=900,
                        validators=[
                            django.core.validators.MinValueValidator(0.01),
                            django.core.validators.MaxValueValidator(31536000),
                        ],
                        verbose_name="approval timeout (seconds)",
                    ),
                ),
                (
                    "transformer",
                    integrations.models.fields.ExactJSONField(
                        blank=True, null=True, verbose_name="Transformer"
                    ),
                ),
                (
                    "producer_transformers",
                    integrations.models.fields.ExactJSONField(
                        blank=True, default=dict, verbose_name="producers' Transformers"
                    ),
                ),
                (
                    "type",
                    models.CharField(
                        choices=[("delivery", "Delivery"), ("collector", "Collector")],
                        editable=False,
                        max_length=9,
                        verbose_name="type",
                    ),
                ),
                (
                    "active",
                    models.BooleanField(
                        default=True,
                        help_text="An inactive Definition takes no calls, and its queue waits.",
                        verbose_name="active",
                    ),
                ),
                (
                    "operation",
                    integrations.models.fields.ExactJSONField(
                        blank=True, default=dict, verbose_name="operation"
                    ),
                ),
                (
                    "content_type",
                    models.CharField(default="application/json", max_length=200, verbose_name="Content-Type"),
                ),
                (
                    "parameters",
                    integrations.models.fields.ExactJSONField(
                        blank=True, null=True, verbose_name="parameters"
                    ),
                ),
                (
                    "input_schema",
                    integrations.models.fields.ExactJSONField(
                        blank=True, null=True, verbose_name="JSON Schema"
                    ),
                ),
                (
                    "business_errors",
                    integrations.models.fields.ExactJSONField(
                        blank=True, default=list, verbose_name="Business Error rules"
                    ),
                ),
                (
                    "equipment_write",
                    models.BooleanField(
                        default=False,
                        help_text="It changes a device or posts to an ERP.",
                        verbose_name="equipment write",
                    ),
                ),
                (
                    "forward_to",
                    integrations.models.fields.ExactJSONField(
                        blank=True, default=list, verbose_name="forward to"
                    ),
                ),
                (
                    "split",
                    models.CharField(
                        blank=True,
                        help_text="An expression that gives a list, such as content.rows. Each item is forwarded alone.",
                        max_length=500,
                        verbose_name="split",
                    ),
                ),
                (
                    "encrypt_content",
                    models.BooleanField(
                        default=False,
                        help_text="Stored encrypted, and never shown to an agent.",
                        verbose_name="encrypt content",
                    ),
                ),
                (
                    "webservice",
                    models.BooleanField(
                        default=False,
                        help_text="Producers can also call it over SOAP.",
                        verbose_name="Enable WebService (WSDL)",
                    ),
                ),
                ("changed_at", models.DateTimeField(auto_now=True)),
                (
                    "application",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        to="integrations.application",
                        verbose_name="Application",
                    ),
                ),
            ],
            options={
                "verbose_name": "Definition",
                "verbose_name_plural": "Definitions",
                "ordering": ["application__code", "code"],
                "permissions": [
                    ("use_mcp_tools", "MCP Integration Tools"),
                    ("view_mcp_servers", "Can view MCP Servers"),
                    ("switch_mcp_tools", "Can enable and disable MCP tools"),
                ],
                "abstract": False,
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Connection",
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
                ("kind", models.CharField(max_length=20, verbose_name="kind")),
                ("url", models.CharField(blank=True, max_length=1000, verbose_name="address")),
                (
                    "settings",
                    integrations.models.fields.ExactJSONField(
                        blank=True, default=dict, verbose_name="settings"
                    ),
                ),
                (
                    "timeout_seconds",
                    models.FloatField(
                        default=30,
                        validators=[
                            django.core.validators.MinValueValidator(0.01),
                            django.core.validators.MaxValueValidator(3600),
                        ],
                        verbose_name="timeout (seconds)",
                    ),
                ),
                (
                    "concurrency",
                    models.PositiveIntegerField(
                        default=16,
                        help_text="How many queued messages are sent at once.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1000),
                        ],
                        verbose_name="concurrency",
                    ),
                ),
                (
                    "rate_per_second",
                    models.FloatField(
                        blank=True,
                        help_text="How fast queued messages are sent. Empty means as fast as the system answers.",
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0.001)],
                        verbose_name="rate (per second)",
                    ),
                ),
                (
                    "writes_frozen",
                    models.BooleanField(
                        default=False,
                        help_text="New writes are refused, and waiting ones cancelled.",
                        verbose_name="Freeze writes",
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
            ],
            options={
                "verbose_name": "Connection",
                "verbose_name_plural": "Connections",
                "ordering": ["application__code", "code"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="HubSettings",
            fields=[
                (
                    "id",
                    models.PositiveSmallIntegerField(
                        default=1, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "integration_server_enabled",
                    models.BooleanField(
                        default=True,
                        help_text="When off, no agent can list or call a tool.",
                        verbose_name="MCP integration server",
                    ),
                ),
                (
                    "ai_base_url",
                    models.CharField(
                        blank=True,
                        max_length=500,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\Ahttps?://([\\w.-]+|\\[[0-9a-fA-F:.]+\\])(:\\d{1,5})?(/[\\w./~%-]*)?\\Z",
                                "Give an address such as http://127.0.0.1:8080/v1, with no password or query in it.",
                            )
                        ],
                        verbose_name="base URL",
                    ),
                ),
                ("ai_model", models.CharField(blank=True, max_length=200, verbose_name="model")),
                (
                    "ai_api_key",
                    integrations.models.fields.EncryptedTextField(
                        blank=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[!-~]+\\Z", "A key is one word of ASCII characters."
                            )
                        ],
                        verbose_name="API key",
                    ),
                ),
                (
                    "ai_tool_description_enabled",
                    models.BooleanField(default=False, verbose_name="AI MCP tool description"),
                ),
                (
                    "configuration_server_enabled",
                    models.BooleanField(
                        default=False,
                        help_text="Lets an AI draft integrations at /api/mcp, for a user with “MCP Configuration”.",
                        verbose_name="MCP configuration server",
                    ),
                ),
            ],
            options={
                "verbose_name": "Settings",
                "verbose_name_plural": "Settings",
                "default_permissions": ["view", "change"],
            },
        ),
        migrations.CreateModel(
            name="Installation",
            fields=[
                (
                    "id",
                    models.PositiveSmallIntegerField(
                        default=1, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("revision", models.BigIntegerField(default=0)),
                ("key_proof", models.TextField(blank=True)),
                ("queue_seen_at", models.DateTimeField(null=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="OutboundCredential",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        max_length=64,
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[A-Za-z0-9_-]{1,64}\\Z", "Use 1 to 64 letters, digits, _ or -."
                            )
                        ],
                        verbose_name="name",
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("basic", "HTTP Basic"),
                            ("bearer", "Bearer token"),
                            ("header", "Key in a header"),
                            ("oauth2", "OAuth2 client credentials"),
                            ("oauth2_code", "OAuth2 sign-in, for an MCP server"),
                            ("password", "User and password"),
                            ("certificate", "Client certificate"),
                            ("signing", "Signing secret"),
                        ],
                        max_length=20,
                        verbose_name="kind",
                    ),
                ),
                ("username", models.CharField(blank=True, max_length=200, verbose_name="user or client id")),
                ("header", models.CharField(blank=True, max_length=100, verbose_name="header name")),
                ("token_url", models.CharField(blank=True, max_length=500, verbose_name="token address")),
                ("scope", models.CharField(blank=True, max_length=500, verbose_name="scope")),
                ("secret", integrations.models.fields.EncryptedTextField(blank=True, verbose_name="secret")),
                (
                    "hosts",
                    integrations.models.fields.ExactJSONField(
                        blank=True,
                        default=list,
                        help_text="The secret is sent only to these, each written as host or host:port.",
                        verbose_name="hosts",
                    ),
                ),
            ],
            options={
                "verbose_name": "Outbound Credential",
                "verbose_name_plural": "Outbound Credentials",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Trigger",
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
                ("active", models.BooleanField(default=True, verbose_name="active")),
                (
                    "cron",
                    models.CharField(
                        blank=True,
                        help_text="Minute, hour, day of month, month, day of week: 30 6 * * mon-fri.",
                        max_length=200,
                        verbose_name="cron",
                    ),
                ),
                (
                    "interval_seconds",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="In place of cron.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(31622400),
                        ],
                        verbose_name="interval (seconds)",
                    ),
                ),
                (
                    "time_zone",
                    models.CharField(
                        default=integrations.models.trigger.hub_time_zone,
                        max_length=64,
                        verbose_name="time zone",
                    ),
                ),
                (
                    "arguments",
                    integrations.models.fields.ExactJSONField(
                        blank=True, default=dict, verbose_name="arguments"
                    ),
                ),
                (
                    "allow_overlap",
                    models.BooleanField(
                        default=False,
                        help_text="Otherwise a run is skipped while the message of an earlier one is not settled.",
                        verbose_name="allow overlap",
                    ),
                ),
                (
                    "missed_runs",
                    models.CharField(
                        choices=[("skip", "Skip them"), ("run_once", "Run once, as soon as possible")],
                        default="skip",
                        max_length=8,
                        verbose_name="runs missed while the hub was down",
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
            ],
            options={
                "verbose_name": "Trigger",
                "verbose_name_plural": "Triggers",
                "ordering": ["application__code", "code"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="CollectorState",
            fields=[
                (
                    "definition",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="state",
                        serialize=False,
                        to="integrations.definition",
                    ),
                ),
                (
                    "name",
                    models.CharField(default=integrations.models.collector_state.new_name, max_length=23),
                ),
                ("value", integrations.models.fields.EncryptedTextField(default="{}")),
                ("version", models.BigIntegerField(default=0)),
                ("listening_since", models.DateTimeField(null=True)),
                ("offline_since", models.DateTimeField(null=True)),
                ("offline_detail", models.TextField(blank=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Collector",
            fields=[],
            options={
                "verbose_name": "Collector",
                "verbose_name_plural": "Collectors",
                "proxy": True,
                "indexes": [],
                "constraints": [],
            },
            bases=("integrations.definition",),
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[],
            options={
                "verbose_name": "Delivery",
                "verbose_name_plural": "Deliveries",
                "proxy": True,
                "indexes": [],
                "constraints": [],
            },
            bases=("integrations.definition",),
        ),
        migrations.AddField(
            model_name="definition",
            name="connection",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                to="integrations.connection",
                verbose_name="Connection",
            ),
        ),
        migrations.CreateModel(
            name="Credential",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("api_key", "API Key"),
                            ("inbound", "Inbound Credential"),
                            ("mcp_token", "MCP token"),
                        ],
                        editable=False,
                        max_length=9,
                        verbose_name="kind",
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        max_length=64,
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A\\w[\\w .@-]*\\Z", "Use letters, digits, spaces and _ . @ -"
                            )
                        ],
                        verbose_name="name",
                    ),
                ),
                (
                    "access",
                    models.CharField(
                        choices=[
                            ("read", "Read: Collectors"),
                            ("write", "Write: Deliveries"),
                            ("both", "Read and write"),
                        ],
                        default="read",
                        max_length=5,
                        verbose_name="access",
                    ),
                ),
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                ("secret", integrations.models.fields.EncryptedTextField(blank=True, editable=False)),
                (
                    "created_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, editable=False, verbose_name="created"
                    ),
                ),
                ("expires_at", models.DateTimeField(blank=True, null=True, verbose_name="expires")),
                (
                    "revoked_at",
                    models.DateTimeField(blank=True, editable=False, null=True, verbose_name="revoked"),
                ),
                (
                    "producer",
                    models.ForeignKey(
                        blank=True,
                        help_text="The Application that sends with this credential.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="integrations.application",
                        verbose_name="producer",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="user",
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
                "permissions": [("copy_secret", "Can copy a credential's secret")],
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="ApiKey",
            fields=[],
            options={
                "verbose_name": "API Key",
                "verbose_name_plural": "API Keys",
                "proxy": True,
                "indexes": [],
                "constraints": [],
            },
            bases=("integrations.credential",),
        ),
        migrations.CreateModel(
            name="InboundCredential",
            fields=[],
            options={
                "verbose_name": "Inbound Credential",
                "verbose_name_plural": "Inbound Credentials",
                "proxy": True,
                "indexes": [],
                "constraints": [],
            },
            bases=("integrations.credential",),
        ),
        migrations.CreateModel(
            name="McpToken",
            fields=[],
            options={
                "verbose_name": "MCP token",
                "verbose_name_plural": "MCP tokens",
                "proxy": True,
                "indexes": [],
                "constraints": [],
            },
            bases=("integrations.credential",),
        ),
        migrations.CreateModel(
            name="HistoricalApplication",
            fields=[
                (
                    "id",
                    models.BigIntegerField(auto_created=True, blank=True, db_index=True, verbose_name="ID"),
                ),
                (
                    "code",
                    models.CharField(
                        db_index=True,
                        help_text="Part of the Application's MCP and REST addresses.",
                        max_length=64,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[A-Za-z0-9_-]{1,64}\\Z", "Use 1 to 64 letters, digits, _ or -."
                            )
                        ],
                        verbose_name="code",
                    ),
                ),
                ("name", models.CharField(blank=True, max_length=200, verbose_name="name")),
                ("description", models.TextField(blank=True, verbose_name="description")),
                (
                    "offline",
                    models.BooleanField(
                        default=False,
                        help_text="Nothing is sent to it. Queued messages wait.",
                        verbose_name="offline",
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
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "historical Application",
                "verbose_name_plural": "historical Applications",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalCredential",
            fields=[
                (
                    "id",
                    models.BigIntegerField(auto_created=True, blank=True, db_index=True, verbose_name="ID"),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("api_key", "API Key"),
                            ("inbound", "Inbound Credential"),
                            ("mcp_token", "MCP token"),
                        ],
                        editable=False,
                        max_length=9,
                        verbose_name="kind",
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        db_index=True,
                        max_length=64,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A\\w[\\w .@-]*\\Z", "Use letters, digits, spaces and _ . @ -"
                            )
                        ],
                        verbose_name="name",
                    ),
                ),
                (
                    "access",
                    models.CharField(
                        choices=[
                            ("read", "Read: Collectors"),
                            ("write", "Write: Deliveries"),
                            ("both", "Read and write"),
                        ],
                        default="read",
                        max_length=5,
                        verbose_name="access",
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, editable=False, verbose_name="created"
                    ),
                ),
                ("expires_at", models.DateTimeField(blank=True, null=True, verbose_name="expires")),
                (
                    "revoked_at",
                    models.DateTimeField(blank=True, editable=False, null=True, verbose_name="revoked"),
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
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "producer",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        help_text="The Application that sends with this credential.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="integrations.application",
                        verbose_name="producer",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="user",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical credential",
                "verbose_name_plural": "historical credentials",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalHubSettings",
            fields=[
                ("id", models.PositiveSmallIntegerField(db_index=True, default=1, editable=False)),
                (
                    "integration_server_enabled",
                    models.BooleanField(
                        default=True,
                        help_text="When off, no agent can list or call a tool.",
                        verbose_name="MCP integration server",
                    ),
                ),
                (
                    "ai_base_url",
                    models.CharField(
                        blank=True,
                        max_length=500,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\Ahttps?://([\\w.-]+|\\[[0-9a-fA-F:.]+\\])(:\\d{1,5})?(/[\\w./~%-]*)?\\Z",
                                "Give an address such as http://127.0.0.1:8080/v1, with no password or query in it.",
                            )
                        ],
                        verbose_name="base URL",
                    ),
                ),
                ("ai_model", models.CharField(blank=True, max_length=200, verbose_name="model")),
                (
                    "ai_tool_description_enabled",
                    models.BooleanField(default=False, verbose_name="AI MCP tool description"),
                ),
                (
                    "configuration_server_enabled",
                    models.BooleanField(
                        default=False,
                        help_text="Lets an AI draft integrations at /api/mcp, for a user with “MCP Configuration”.",
                        verbose_name="MCP configuration server",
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
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "historical Settings",
                "verbose_name_plural": "historical Settings",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalInterface",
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
                    "retention_days",
                    models.PositiveIntegerField(
                        default=30,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(36500),
                        ],
                        verbose_name="days to keep done messages",
                    ),
                ),
                (
                    "failed_retention_days",
                    models.PositiveIntegerField(
                        default=90,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(36500),
                        ],
                        verbose_name="days to keep failed messages",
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
            ],
            options={
                "verbose_name": "historical Interface",
                "verbose_name_plural": "historical Interfaces",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalOutboundCredential",
            fields=[
                (
                    "id",
                    models.BigIntegerField(auto_created=True, blank=True, db_index=True, verbose_name="ID"),
                ),
                (
                    "name",
                    models.CharField(
                        db_index=True,
                        max_length=64,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[A-Za-z0-9_-]{1,64}\\Z", "Use 1 to 64 letters, digits, _ or -."
                            )
                        ],
                        verbose_name="name",
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("basic", "HTTP Basic"),
                            ("bearer", "Bearer token"),
                            ("header", "Key in a header"),
                            ("oauth2", "OAuth2 client credentials"),
                            ("oauth2_code", "OAuth2 sign-in, for an MCP server"),
                            ("password", "User and password"),
                            ("certificate", "Client certificate"),
                            ("signing", "Signing secret"),
                        ],
                        max_length=20,
                        verbose_name="kind",
                    ),
                ),
                ("username", models.CharField(blank=True, max_length=200, verbose_name="user or client id")),
                ("header", models.CharField(blank=True, max_length=100, verbose_name="header name")),
                ("token_url", models.CharField(blank=True, max_length=500, verbose_name="token address")),
                ("scope", models.CharField(blank=True, max_length=500, verbose_name="scope")),
                (
                    "hosts",
                    integrations.models.fields.ExactJSONField(
                        blank=True,
                        default=list,
                        help_text="The secret is sent only to these, each written as host or host:port.",
                        verbose_name="hosts",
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
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "historical Outbound Credential",
                "verbose_name_plural": "historical Outbound Credentials",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalRole",
            fields=[
                (
                    "group_ptr",
                    models.ForeignKey(
                        auto_created=True,
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        parent_link=True,
                        related_name="+",
                        to="auth.group",
                    ),
                ),
                ("id", models.IntegerField(auto_created=True, blank=True, db_index=True, verbose_name="ID")),
                ("name", models.CharField(db_index=True, max_length=150, verbose_name="name")),
                ("all_interfaces", models.BooleanField(default=False, verbose_name="all Interfaces")),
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
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "historical Role",
                "verbose_name_plural": "historical Roles",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalGroup_permissions",
            fields=[
                ("id", models.IntegerField(auto_created=True, blank=True, db_index=True, verbose_name="ID")),
                ("m2m_history_id", models.AutoField(primary_key=True, serialize=False)),
                (
                    "group",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        db_tablespace="",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="auth.group",
                    ),
                ),
                (
                    "permission",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        db_tablespace="",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="auth.permission",
                    ),
                ),
                (
                    "history",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        to="integrations.historicalrole",
                    ),
                ),
            ],
            options={
                "verbose_name": "HistoricalGroup_permissions",
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalTrigger",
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
                ("active", models.BooleanField(default=True, verbose_name="active")),
                (
                    "cron",
                    models.CharField(
                        blank=True,
                        help_text="Minute, hour, day of month, month, day of week: 30 6 * * mon-fri.",
                        max_length=200,
                        verbose_name="cron",
                    ),
                ),
                (
                    "interval_seconds",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="In place of cron.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(31622400),
                        ],
                        verbose_name="interval (seconds)",
                    ),
                ),
                (
                    "time_zone",
                    models.CharField(
                        default=integrations.models.trigger.hub_time_zone,
                        max_length=64,
                        verbose_name="time zone",
                    ),
                ),
                (
                    "arguments",
                    integrations.models.fields.ExactJSONField(
                        blank=True, default=dict, verbose_name="arguments"
                    ),
                ),
                (
                    "allow_overlap",
                    models.BooleanField(
                        default=False,
                        help_text="Otherwise a run is skipped while the message of an earlier one is not settled.",
                        verbose_name="allow overlap",
                    ),
                ),
                (
                    "missed_runs",
                    models.CharField(
                        choices=[("skip", "Skip them"), ("run_once", "Run once, as soon as possible")],
                        default="skip",
                        max_length=8,
                        verbose_name="runs missed while the hub was down",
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
                    "definition",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="integrations.definition",
                        verbose_name="fires",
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
            ],
            options={
                "verbose_name": "historical Trigger",
                "verbose_name_plural": "historical Triggers",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="Interface",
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
                    "retention_days",
                    models.PositiveIntegerField(
                        default=30,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(36500),
                        ],
                        verbose_name="days to keep done messages",
                    ),
                ),
                (
                    "failed_retention_days",
                    models.PositiveIntegerField(
                        default=90,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(36500),
                        ],
                        verbose_name="days to keep failed messages",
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
            ],
            options={
                "verbose_name": "Interface",
                "verbose_name_plural": "Interfaces",
                "ordering": ["application__code", "code"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="HistoricalWorkflow",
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
                ("bpmn", models.TextField(verbose_name="BPMN")),
                (
                    "version",
                    models.CharField(blank=True, editable=False, max_length=100, verbose_name="version"),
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
                "verbose_name": "historical Workflow",
                "verbose_name_plural": "historical Workflows",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalDefinition",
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
                ("exposed", models.BooleanField(default=False, verbose_name="Expose as MCP tool")),
                (
                    "tool_name",
                    models.CharField(
                        blank=True,
                        max_length=64,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[A-Za-z0-9_-]{1,64}\\Z", "Use 1 to 64 letters, digits, _ or -."
                            )
                        ],
                        verbose_name="tool name",
                    ),
                ),
                ("tool_description", models.TextField(blank=True, verbose_name="description for the AI")),
                (
                    "tool_limit_per_minute",
                    models.PositiveBigIntegerField(
                        blank=True,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(1)],
                        verbose_name="limit per minute",
                    ),
                ),
                (
                    "tool_return_content",
                    models.BooleanField(default=False, verbose_name="Return collected content to the AI"),
                ),
                (
                    "mode",
                    models.CharField(
                        choices=[("sync", "Synchronous"), ("async", "Through the queue")],
                        default="async",
                        max_length=5,
                        verbose_name="mode",
                    ),
                ),
                (
                    "idempotent",
                    models.BooleanField(
                        blank=True,
                        help_text="A repeat does no harm, so an unknown outcome is tried again. Unset: by the operation.",
                        null=True,
                        verbose_name="idempotent",
                    ),
                ),
                (
                    "ordering",
                    models.CharField(
                        choices=[
                            ("strict", "One at a time, in order"),
                            ("key", "In order for each key"),
                            ("none", "Any order"),
                        ],
                        default="strict",
                        max_length=6,
                        verbose_name="ordering",
                    ),
                ),
                (
                    "ordering_key",
                    models.CharField(
                        blank=True,
                        help_text="An expression, such as input.order.",
                        max_length=500,
                        verbose_name="ordering key",
                    ),
                ),
                (
                    "ordering_group",
                    models.CharField(
                        blank=True,
                        help_text="This Application's Deliveries with the same group keep one order between them.",
                        max_length=64,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[A-Za-z0-9_-]{1,64}\\Z", "Use 1 to 64 letters, digits, _ or -."
                            )
                        ],
                        verbose_name="ordering group",
                    ),
                ),
                (
                    "hold_on_failure",
                    models.BooleanField(
                        default=False,
                        help_text="After a final failure, later messages with its key wait until a person settles it.",
                        verbose_name="hold on failure",
                    ),
                ),
                (
                    "retry_attempts",
                    models.PositiveIntegerField(
                        default=8,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(10000),
                        ],
                        verbose_name="attempts",
                    ),
                ),
                (
                    "retry_first_delay_seconds",
                    models.FloatField(
                        default=1,
                        validators=[
                            django.core.validators.MinValueValidator(0.01),
                            django.core.validators.MaxValueValidator(31536000),
                        ],
                        verbose_name="first delay (seconds)",
                    ),
                ),
                (
                    "retry_max_delay_seconds",
                    models.FloatField(
                        default=300,
                        validators=[
                            django.core.validators.MinValueValidator(0.01),
                            django.core.validators.MaxValueValidator(31536000),
                        ],
                        verbose_name="longest delay (seconds)",
                    ),
                ),
                (
                    "expires_after_seconds",
                    models.FloatField(
                        blank=True,
                        help_text="Empty means 120 for an equipment write, and never for anything else.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0.01),
                            django.core.validators.MaxValueValidator(31536000),
                        ],
                        verbose_name="expires after (seconds)",
                    ),
                ),
                ("requires_approval", models.BooleanField(default=False, verbose_name="requires approval")),
                (
                    "approval_timeout_seconds",
                    models.FloatField(
                        default=900,
                        validators=[
                            django.core.validators.MinValueValidator(0.01),
                            django.core.validators.MaxValueValidator(31536000),
                        ],
                        verbose_name="approval timeout (seconds)",
                    ),
                ),
                (
                    "transformer",
                    integrations.models.fields.ExactJSONField(
                        blank=True, null=True, verbose_name="Transformer"
                    ),
                ),
                (
                    "producer_transformers",
                    integrations.models.fields.ExactJSONField(
                        blank=True, default=dict, verbose_name="producers' Transformers"
                    ),
                ),
                (
                    "type",
                    models.CharField(
                        choices=[("delivery", "Delivery"), ("collector", "Collector")],
                        editable=False,
                        max_length=9,
                        verbose_name="type",
                    ),
                ),
                (
                    "active",
                    models.BooleanField(
                        default=True,
                        help_text="An inactive Definition takes no calls, and its queue waits.",
                        verbose_name="active",
                    ),
                ),
                (
                    "operation",
                    integrations.models.fields.ExactJSONField(
                        blank=True, default=dict, verbose_name="operation"
                    ),
                ),
                (
                    "content_type",
                    models.CharField(default="application/json", max_length=200, verbose_name="Content-Type"),
                ),
                (
                    "parameters",
                    integrations.models.fields.ExactJSONField(
                        blank=True, null=True, verbose_name="parameters"
                    ),
                ),
                (
                    "input_schema",
                    integrations.models.fields.ExactJSONField(
                        blank=True, null=True, verbose_name="JSON Schema"
                    ),
                ),
                (
                    "business_errors",
                    integrations.models.fields.ExactJSONField(
                        blank=True, default=list, verbose_name="Business Error rules"
                    ),
                ),
                (
                    "equipment_write",
                    models.BooleanField(
                        default=False,
                        help_text="It changes a device or posts to an ERP.",
                        verbose_name="equipment write",
                    ),
                ),
                (
                    "forward_to",
                    integrations.models.fields.ExactJSONField(
                        blank=True, default=list, verbose_name="forward to"
                    ),
                ),
                (
                    "split",
                    models.CharField(
                        blank=True,
                        help_text="An expression that gives a list, such as content.rows. Each item is forwarded alone.",
                        max_length=500,
                        verbose_name="split",
                    ),
                ),
                (
                    "encrypt_content",
                    models.BooleanField(
                        default=False,
                        help_text="Stored encrypted, and never shown to an agent.",
                        verbose_name="encrypt content",
                    ),
                ),
                (
                    "webservice",
                    models.BooleanField(
                        default=False,
                        help_text="Producers can also call it over SOAP.",
                        verbose_name="Enable WebService (WSDL)",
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
                "verbose_name": "historical Definition",
                "verbose_name_plural": "historical Definitions",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalCredential_interfaces",
            fields=[
                (
                    "id",
                    models.BigIntegerField(auto_created=True, blank=True, db_index=True, verbose_name="ID"),
                ),
                ("m2m_history_id", models.AutoField(primary_key=True, serialize=False)),
                (
                    "credential",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        db_tablespace="",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="integrations.credential",
                    ),
                ),
                (
                    "history",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        to="integrations.historicalcredential",
                    ),
                ),
                (
                    "interface",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        db_tablespace="",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="integrations.interface",
                    ),
                ),
            ],
            options={
                "verbose_name": "HistoricalCredential_interfaces",
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.AddField(
            model_name="definition",
            name="interface",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                to="integrations.interface",
                verbose_name="Interface",
            ),
        ),
        migrations.AddField(
            model_name="credential",
            name="interfaces",
            field=models.ManyToManyField(blank=True, to="integrations.interface", verbose_name="Interfaces"),
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("uid", models.CharField(max_length=36, verbose_name="id")),
                ("parent_uid", models.CharField(max_length=36, null=True)),
                (
                    "origin",
                    models.CharField(
                        choices=[
                            ("mcp", "MCP"),
                            ("rest", "REST"),
                            ("soap", "SOAP"),
                            ("listener", "Listener"),
                            ("forward", "Forwarded"),
                            ("admin", "Admin"),
                            ("command", "Command"),
                            ("trigger", "Trigger"),
                        ],
                        max_length=10,
                        verbose_name="origin",
                    ),
                ),
                ("caller", models.CharField(max_length=40)),
                ("caller_name", models.CharField(max_length=150, verbose_name="credential")),
                ("tool", models.CharField(blank=True, max_length=64, verbose_name="tool")),
                ("idempotency_key", models.CharField(max_length=200, null=True)),
                ("encrypted", models.BooleanField(default=False)),
                ("payload", models.TextField()),
                ("prepared", models.TextField(blank=True)),
                ("reveals_reply", models.BooleanField(default=False)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("processing", "Processing"),
                            ("done", "Done"),
                            ("retrying", "Retrying"),
                            ("error", "Error"),
                            ("business_error", "Business error"),
                            ("cancelled", "Cancelled"),
                            ("source_offline", "Source offline"),
                            ("destination_offline", "Destination offline"),
                        ],
                        max_length=19,
                        verbose_name="status",
                    ),
                ),
                ("reason", models.CharField(blank=True, max_length=30, verbose_name="reason")),
                ("detail", models.TextField(blank=True, verbose_name="detail")),
                ("attempts", models.PositiveIntegerField(default=0, verbose_name="attempts")),
                ("attempts_forgiven", models.PositiveIntegerField(default=0)),
                ("tried_once", models.BooleanField(default=False)),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="created"),
                ),
                (
                    "updated_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="updated"),
                ),
                ("chain_started_at", models.DateTimeField(null=True)),
                ("expires_at", models.DateTimeField(null=True, verbose_name="expires")),
                ("line", models.CharField(max_length=200, null=True)),
                ("has_turn", models.BooleanField(default=False)),
                ("due_at", models.DateTimeField(null=True, verbose_name="next attempt")),
                ("claims", models.PositiveIntegerField(default=0)),
                ("claimed_by", models.CharField(blank=True, max_length=40)),
                ("deadline", models.DateTimeField(null=True)),
                (
                    "definition",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="integrations.definition",
                        verbose_name="Definition",
                    ),
                ),
            ],
            options={
                "verbose_name": "Message",
                "verbose_name_plural": "Messages",
                "permissions": [
                    ("operate_message", "Can retry, resend, cancel and settle messages"),
                    ("approve_message", "Can approve and deny messages"),
                    ("view_encrypted_content", "Can view encrypted content"),
                ],
                "default_permissions": ["view"],
            },
        ),
        migrations.CreateModel(
            name="Attempt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField(verbose_name="number")),
                ("started_at", models.DateTimeField(verbose_name="started")),
                ("finished_at", models.DateTimeField(verbose_name="finished")),
                ("outcome", models.CharField(max_length=10, verbose_name="outcome")),
                ("detail", models.TextField(blank=True, verbose_name="detail")),
                ("request", models.TextField(blank=True)),
                ("reply", models.TextField(blank=True)),
                (
                    "message",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="tries",
                        to="integrations.message",
                        to_field="uid",
                    ),
                ),
            ],
            options={
                "verbose_name": "Attempt",
                "verbose_name_plural": "Attempts",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="OAuthGrant",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("given_for", models.CharField(max_length=64)),
                ("given_by", models.CharField(max_length=150)),
                ("given_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("resource", models.TextField()),
                ("refresh_url", models.TextField()),
                ("access_token", integrations.models.fields.EncryptedTextField()),
                ("refresh_token", integrations.models.fields.EncryptedTextField(blank=True)),
                ("renew_at", models.DateTimeField(null=True)),
                ("refreshes", models.PositiveIntegerField(default=0)),
                ("turn_ends_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "connection",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="grant",
                        to="integrations.connection",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="OAuthSignIn",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("state", models.CharField(max_length=64, unique=True)),
                ("details", integrations.models.fields.EncryptedTextField()),
                ("begun_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "connection",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="integrations.connection",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Outage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("detail", models.TextField()),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("ended_at", models.DateTimeField(null=True)),
                ("probes", models.PositiveIntegerField(default=0)),
                ("next_probe_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "connection",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="outages",
                        to="integrations.connection",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="HistoricalConnection",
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
                ("kind", models.CharField(max_length=20, verbose_name="kind")),
                ("url", models.CharField(blank=True, max_length=1000, verbose_name="address")),
                (
                    "settings",
                    integrations.models.fields.ExactJSONField(
                        blank=True, default=dict, verbose_name="settings"
                    ),
                ),
                (
                    "timeout_seconds",
                    models.FloatField(
                        default=30,
                        validators=[
                            django.core.validators.MinValueValidator(0.01),
                            django.core.validators.MaxValueValidator(3600),
                        ],
                        verbose_name="timeout (seconds)",
                    ),
                ),
                (
                    "concurrency",
                    models.PositiveIntegerField(
                        default=16,
                        help_text="How many queued messages are sent at once.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1000),
                        ],
                        verbose_name="concurrency",
                    ),
                ),
                (
                    "rate_per_second",
                    models.FloatField(
                        blank=True,
                        help_text="How fast queued messages are sent. Empty means as fast as the system answers.",
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0.001)],
                        verbose_name="rate (per second)",
                    ),
                ),
                (
                    "writes_frozen",
                    models.BooleanField(
                        default=False,
                        help_text="New writes are refused, and waiting ones cancelled.",
                        verbose_name="Freeze writes",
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
                    "certificate",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="integrations.outboundcredential",
                        verbose_name="client certificate",
                    ),
                ),
                (
                    "credential",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="integrations.outboundcredential",
                        verbose_name="Outbound Credential",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical Connection",
                "verbose_name_plural": "historical Connections",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.AddField(
            model_name="connection",
            name="certificate",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="certified_connections",
                to="integrations.outboundcredential",
                verbose_name="client certificate",
            ),
        ),
        migrations.AddField(
            model_name="connection",
            name="credential",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                to="integrations.outboundcredential",
                verbose_name="Outbound Credential",
            ),
        ),
        migrations.CreateModel(
            name="Proposal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Waiting"),
                            ("applied", "Applied"),
                            ("rejected", "Rejected"),
                            ("outdated", "Out of date"),
                        ],
                        default="pending",
                        max_length=8,
                        verbose_name="status",
                    ),
                ),
                ("subject", models.TextField(verbose_name="changes")),
                ("note", models.TextField(blank=True, verbose_name="note")),
                ("author", models.CharField(max_length=150, verbose_name="proposed for")),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="proposed"),
                ),
                ("decided_by", models.CharField(blank=True, max_length=150, verbose_name="decided by")),
                ("decided_at", models.DateTimeField(null=True, verbose_name="decided")),
                ("pack", integrations.models.fields.ExactJSONField()),
                ("review", integrations.models.fields.ExactJSONField()),
                ("fingerprint", models.CharField(max_length=64)),
                ("interfaces", models.ManyToManyField(blank=True, to="integrations.interface")),
            ],
            options={
                "verbose_name": "Proposal",
                "verbose_name_plural": "Proposals",
                "ordering": ["-id"],
                "permissions": [
                    ("configure_over_mcp", "MCP Configuration"),
                    ("decide_proposal", "Can apply and reject proposals"),
                ],
                "default_permissions": ["view"],
            },
        ),
        migrations.CreateModel(
            name="Role",
            fields=[
                (
                    "group_ptr",
                    models.OneToOneField(
                        auto_created=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        parent_link=True,
                        primary_key=True,
                        serialize=False,
                        to="auth.group",
                    ),
                ),
                ("all_interfaces", models.BooleanField(default=False, verbose_name="all Interfaces")),
                (
                    "interfaces",
                    models.ManyToManyField(
                        blank=True, to="integrations.interface", verbose_name="Interfaces"
                    ),
                ),
            ],
            options={
                "verbose_name": "Role",
                "verbose_name_plural": "Roles",
                "ordering": ["name"],
            },
            bases=("auth.group",),
        ),
        migrations.CreateModel(
            name="HistoricalRole_interfaces",
            fields=[
                (
                    "id",
                    models.BigIntegerField(auto_created=True, blank=True, db_index=True, verbose_name="ID"),
                ),
                ("m2m_history_id", models.AutoField(primary_key=True, serialize=False)),
                (
                    "history",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        to="integrations.historicalrole",
                    ),
                ),
                (
                    "interface",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        db_tablespace="",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="integrations.interface",
                    ),
                ),
                (
                    "role",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        db_tablespace="",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="integrations.role",
                    ),
                ),
            ],
            options={
                "verbose_name": "HistoricalRole_interfaces",
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="SentAlert",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("channel", models.CharField(max_length=20)),
                ("topic", models.CharField(max_length=60)),
                ("state", models.CharField(max_length=40)),
                ("sent_at", models.DateTimeField()),
            ],
            options={
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(fields=("channel", "topic"), name="sent_alert_unique")
                ],
            },
        ),
        migrations.CreateModel(
            name="ToolUsage",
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
                    "definition",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="usage",
                        to="integrations.definition",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Traffic",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("hour", models.DateTimeField()),
                ("messages", models.BigIntegerField(default=0)),
                ("failures", models.BigIntegerField(default=0)),
                (
                    "definition",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="traffic",
                        to="integrations.definition",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="TriggerClock",
            fields=[
                (
                    "trigger",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="clock",
                        serialize=False,
                        to="integrations.trigger",
                    ),
                ),
                ("next_run_at", models.DateTimeField(db_index=True, null=True)),
                ("skipped_at", models.DateTimeField(null=True)),
                ("skipped_because", models.CharField(blank=True, max_length=10)),
                ("skipped_detail", models.TextField(blank=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="trigger",
            name="definition",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                to="integrations.definition",
                verbose_name="fires",
            ),
        ),
        migrations.CreateModel(
            name="Workflow",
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
                ("bpmn", models.TextField(verbose_name="BPMN")),
                (
                    "version",
                    models.CharField(blank=True, editable=False, max_length=100, verbose_name="version"),
                ),
                ("changed_at", models.DateTimeField(auto_now=True, verbose_name="changed")),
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
                "verbose_name": "Workflow",
                "verbose_name_plural": "Workflows",
                "ordering": ["application__code", "code"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="WorkflowInstance",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("uid", models.CharField(max_length=36, unique=True, verbose_name="id")),
                ("task", models.PositiveIntegerField(verbose_name="task")),
                ("state", models.TextField(verbose_name="state")),
                ("items", integrations.models.fields.ExactJSONField(default=dict, verbose_name="workitem")),
                ("moves", models.PositiveIntegerField(default=1)),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="created"),
                ),
                (
                    "moved_at",
                    models.DateTimeField(
                        db_index=True, default=django.utils.timezone.now, verbose_name="last moved"
                    ),
                ),
                (
                    "workflow",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="instances",
                        to="integrations.workflow",
                        verbose_name="Workflow",
                    ),
                ),
            ],
            options={
                "verbose_name": "Workflow instance",
                "verbose_name_plural": "Workflow instances",
                "default_permissions": ("view", "delete"),
            },
        ),
        migrations.CreateModel(
            name="WorkflowStep",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("message_uid", models.CharField(max_length=64, unique=True)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("caller", models.TextField()),
                ("source", models.TextField()),
                ("events", integrations.models.fields.ExactJSONField()),
                ("target", models.TextField()),
                ("changed_items", integrations.models.fields.ExactJSONField()),
                ("reply", integrations.models.fields.ExactJSONField()),
                (
                    "instance",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="steps",
                        to="integrations.workflowinstance",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AddConstraint(
            model_name="interface",
            constraint=models.UniqueConstraint(
                fields=("application", "code"),
                name="interface_code_unique",
                violation_error_message="This code is already used in this Application.",
            ),
        ),
        migrations.AddConstraint(
            model_name="definition",
            constraint=models.UniqueConstraint(
                fields=("application", "code"),
                name="definition_code_unique",
                violation_error_message="This code is already used in this Application.",
            ),
        ),
        migrations.AddConstraint(
            model_name="definition",
            constraint=models.UniqueConstraint(
                condition=models.Q(("tool_name", ""), _negated=True),
                fields=("application", "tool_name"),
                name="tool_name_unique",
            ),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(fields=["status", "definition", "id"], name="message_status"),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(fields=["definition", "created_at"], name="message_definition"),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(fields=["caller", "id"], name="message_caller"),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(fields=["created_at"], name="message_created"),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(
                condition=models.Q(("parent_uid__isnull", False)),
                fields=["parent_uid"],
                name="message_parent",
            ),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(
                condition=models.Q(("line__isnull", False)), fields=["line", "id"], name="message_line"
            ),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(
                condition=models.Q(("expires_at__isnull", False)),
                fields=["expires_at"],
                name="message_expiry",
            ),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(
                condition=models.Q(("due_at__isnull", False), ("has_turn", True)),
                fields=["definition", "due_at", "id"],
                name="message_ready",
            ),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(
                condition=models.Q(
                    ("reason", "awaiting_approval"), ("reason", "outcome_unknown"), _connector="OR"
                ),
                fields=["reason", "status", "id"],
                name="message_needs_a_person",
            ),
        ),
        migrations.AddConstraint(
            model_name="message",
            constraint=models.UniqueConstraint(fields=("uid",), name="message_uid"),
        ),
        migrations.AddConstraint(
            model_name="message",
            constraint=models.UniqueConstraint(
                condition=models.Q(("has_turn", True), ("line__isnull", False)),
                fields=("line",),
                name="one_turn_in_a_line",
            ),
        ),
        migrations.AddConstraint(
            model_name="message",
            constraint=models.UniqueConstraint(
                condition=models.Q(("idempotency_key__isnull", False)),
                fields=("idempotency_key", "caller", "definition"),
                name="idempotency_key_unique",
            ),
        ),
        migrations.AddIndex(
            model_name="attempt",
            index=models.Index(fields=["message"], name="attempt_message"),
        ),
        migrations.AddConstraint(
            model_name="outage",
            constraint=models.UniqueConstraint(
                condition=models.Q(("ended_at", None)), fields=("connection",), name="one_open_outage"
            ),
        ),
        migrations.AddConstraint(
            model_name="connection",
            constraint=models.UniqueConstraint(
                fields=("application", "code"),
                name="connection_code_unique",
                violation_error_message="This code is already used in this Application.",
            ),
        ),
        migrations.AddConstraint(
            model_name="toolusage",
            constraint=models.UniqueConstraint(fields=("definition", "caller"), name="usage_unique"),
        ),
        migrations.AddConstraint(
            model_name="traffic",
            constraint=models.UniqueConstraint(fields=("hour", "definition"), name="traffic_unique"),
        ),
        migrations.AddConstraint(
            model_name="trigger",
            constraint=models.UniqueConstraint(
                fields=("application", "code"),
                name="trigger_code_unique",
                violation_error_message="This code is already used in this Application.",
            ),
        ),
        migrations.AddConstraint(
            model_name="workflow",
            constraint=models.UniqueConstraint(
                fields=("application", "code"),
                name="workflow_code_unique",
                violation_error_message="This code is already used in this Application.",
            ),
        ),
        migrations.AddConstraint(
            model_name="workflow",
            constraint=models.UniqueConstraint(
                fields=("application", "version"), name="workflow_version_unique"
            ),
        ),
        migrations.AddIndex(
            model_name="workflowinstance",
            index=models.Index(fields=["workflow", "task"], name="integration_workflo_266941_idx"),
        ),
    ]

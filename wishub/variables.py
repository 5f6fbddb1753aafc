"""Every setting, declared once. `python -m tests.support.settings_page` rewrites their docs."""

from apps.accounts.variables import GroupMap, Issuer
from apps.configuration import kinds
from apps.configuration.kinds import noop as _
from wishub import environment as env

env.group(_("Server"))
env.text("WISHUB_DATA_DIR", "~/.local/share/wishub", about=_("The data folder."))
WISHUB_DATA_DIR = env.data_dir()
WISHUB_DATABASE_URL = env.url(
    "WISHUB_DATABASE_URL",
    "postgresql",
    "postgres",
    secret=True,
    about=_("postgresql://USER:PASSWORD@HOST/NAME. Without it, SQLite in the data folder."),
)
WISHUB_REDIS_URL = env.url(
    "WISHUB_REDIS_URL",
    "redis",
    "rediss",
    secret=True,
    about=_("redis://HOST:6379/0. Setting it moves background work to the workers."),
)
WISHUB_SECRET_KEY = env.read(
    "WISHUB_SECRET_KEY",
    kinds.Key(16),
    secret=True,
    about=_("The hub's secret key. Without it, one is generated in the data folder."),
)
WISHUB_PUBLIC_URL = env.url(
    "WISHUB_PUBLIC_URL",
    "https",
    "http",
    about=_(
        "The address that people use, which starts every link. With https, cookies are secure."
    ),
)
WISHUB_ALLOWED_HOSTS = env.words(
    "WISHUB_ALLOWED_HOSTS", about=_("Host names to answer to, beside loopback and the public one.")
)
WISHUB_STORAGE = env.read(
    "WISHUB_STORAGE",
    kinds.Storage(),
    secret=True,
    about=_("Where units' files are, for all servers. Without it, files/ in the data folder."),
)
WISHUB_THREADS = env.number(
    "WISHUB_THREADS",
    8,
    most=1000,
    about=_("A server's threads for requests, each with one database connection."),
)
WISHUB_REQUESTS_PER_SECOND = env.number(
    "WISHUB_REQUESTS_PER_SECOND",
    2000,
    policy=True,
    about=_("Requests a second for each key, on each server."),
)
WISHUB_SIGN_IN_FAILURES = env.number(
    "WISHUB_SIGN_IN_FAILURES",
    10,
    policy=True,
    about=_("Failed sign-ins a minute for each name. Each address gets five times as many."),
)

env.group(_("Operations"))
WISHUB_TRUSTED_PROXIES = env.read(
    "WISHUB_TRUSTED_PROXIES",
    kinds.Networks(),
    about=_("The proxies whose X-Forwarded-For and X-Forwarded-Proto are believed."),
)
WISHUB_HSTS_SECONDS = env.number(
    "WISHUB_HSTS_SECONDS",
    365 * 86400,
    least=0,
    about=_("How long browsers insist on https, if that is what the public address has."),
)
WISHUB_LOG_FORMAT = env.choice(
    "WISHUB_LOG_FORMAT", "text", "json", about=_("The format of the log.")
)
WISHUB_LOG_LEVEL = env.choice(
    "WISHUB_LOG_LEVEL",
    "warning",
    "info",
    "error",
    about=_("The least level that is logged. At info, each request gets a line."),
)
WISHUB_UNREADY_SECONDS = env.number(
    "WISHUB_UNREADY_SECONDS",
    0,
    least=0,
    most=3600,
    about=_("How long a stopping server goes on serving while its readiness probe fails."),
)
WISHUB_DRAIN_SECONDS = env.number(
    "WISHUB_DRAIN_SECONDS",
    20,
    most=3600,
    about=_("How long a stopping server or worker waits for the work in hand."),
)

env.group(_("Signing in"))
WISHUB_TWO_FACTOR = env.choice(
    "WISHUB_TWO_FACTOR",
    "optional",
    "local",
    "everyone",
    about=_("Who must use two-factor sign-in: nobody, people with local accounts, or everyone."),
)
WISHUB_TOKEN_SECONDS = env.seconds(
    "WISHUB_TOKEN_SECONDS", 900, about=_("The life of an access token.")
)
WISHUB_REFRESH_SECONDS = env.seconds(
    "WISHUB_REFRESH_SECONDS", 86400, about=_("How long after the first token it can be refreshed.")
)
WISHUB_OIDC_ISSUER = env.read(
    "WISHUB_OIDC_ISSUER",
    Issuer(("https", "http")),
    about=_("The OpenID Connect provider. Setting it turns single sign-on on."),
)
WISHUB_OIDC_CLIENT_ID = env.text("WISHUB_OIDC_CLIENT_ID", about=_("The hub's id at the provider."))
WISHUB_OIDC_CLIENT_SECRET = env.text(
    "WISHUB_OIDC_CLIENT_SECRET", secret=True, about=_("Its secret. Empty for a public client.")
)
WISHUB_OIDC_NAME = env.text("WISHUB_OIDC_NAME", about=_("The provider's name on the button."))
WISHUB_OIDC_SCOPES = env.words(
    "WISHUB_OIDC_SCOPES", "profile email", about=_("What to ask the provider for, beside openid.")
)
WISHUB_OIDC_GROUPS_CLAIM = env.text(
    "WISHUB_OIDC_GROUPS_CLAIM",
    "groups",
    about=_("The claim that lists a person's groups. Dots lead into objects."),
)
WISHUB_OIDC_ROLES = env.read(
    "WISHUB_OIDC_ROLES",
    GroupMap(
        '{"staff": "viewer", "sre": ["operator", "approver"], "it": "admin"}',
        allowed=("viewer", "operator", "approver", "admin"),
    ),
    about=_("The roles that each of the provider's groups gives."),
)
WISHUB_OIDC_GROUPS = env.read(
    "WISHUB_OIDC_GROUPS",
    GroupMap('{"Finance Team": "finance"}'),
    about=_("The hub's groups that each of the provider's groups gives."),
)
WISHUB_OIDC_SESSION_SECONDS = env.seconds(
    "WISHUB_OIDC_SESSION_SECONDS", 43200, about=_("How long a single sign-on lasts.")
)
if WISHUB_OIDC_ISSUER and not (WISHUB_OIDC_CLIENT_ID and WISHUB_OIDC_ROLES):
    env.refuse("WISHUB_OIDC_ISSUER needs WISHUB_OIDC_CLIENT_ID and WISHUB_OIDC_ROLES.")

env.group(_("Approvals and runs"))
WISHUB_OPEN_APPROVALS = env.number(
    "WISHUB_OPEN_APPROVALS",
    1000,
    policy=True,
    domain="agent_type",
    about=_("Open requests that one agent may have."),
)
WISHUB_HIGH_COST_USD = env.dollars(
    "WISHUB_HIGH_COST_USD",
    "5",
    policy=True,
    domain="agent_type",
    about=_("An action whose estimate is above it trips high_cost."),
)
WISHUB_ESCALATION_GROUP = env.read(
    "WISHUB_ESCALATION_GROUP",
    kinds.Text(100),
    policy=True,
    domain="agent_type",
    about=_(
        "The group that may answer escalated requests, beside admins, unless a rule names one."
    ),
)
WISHUB_DEADLINE_SECONDS = {
    priority: env.seconds(
        f"WISHUB_DEADLINE_{priority.upper()}_SECONDS",
        seconds,
        policy=True,
        domain="agent_type",
        held_in=("WISHUB_DEADLINE_SECONDS", priority),
        about=about,
    )
    for priority, seconds, about in (
        ("urgent", 900, _("The time to answer an urgent request, or an escalated one.")),
        ("high", 3600, _("The time to answer a request of high priority.")),
        ("normal", 86400, _("The time to answer a request of normal priority.")),
        ("low", 259200, _("The time to answer a request of low priority.")),
    )
}
WISHUB_CLAIM_SECONDS = env.seconds(
    "WISHUB_CLAIM_SECONDS",
    3600,
    policy=True,
    domain="agent_type",
    about=_("How long an approved action waits for its claim."),
)
WISHUB_CONVERSATION_IDLE_SECONDS = env.seconds(
    "WISHUB_CONVERSATION_IDLE_SECONDS",
    1800,
    policy=True,
    about=_("A conversation's run closes after it has been idle this long."),
)
WISHUB_RUN_IDLE_SECONDS = env.seconds(
    "WISHUB_RUN_IDLE_SECONDS",
    86400,
    policy=True,
    about=_("Any other run fails after it has been idle this long."),
)

env.group(_("Notifications"))
WISHUB_SMTP_URL = env.url(
    "WISHUB_SMTP_URL",
    "smtp",
    "smtps",
    "smtp+starttls",
    secret=True,
    about=_("The mail server, as SCHEME://USER:PASSWORD@HOST:PORT."),
)
WISHUB_EMAIL_FROM = env.text(
    "WISHUB_EMAIL_FROM", about=_("The sender of e-mail. Without it, wishub@ the public host.")
)
WISHUB_WEBHOOK_HOSTS = env.read(
    "WISHUB_WEBHOOK_HOSTS",
    kinds.Hosts(),
    "*",
    policy=True,
    about=_(
        "Where webhooks, chat messages and syncs may go. * is every public address. A private "
        "one must be listed as an address or a network."
    ),
)

env.group(_("Tasks and workflows"))
WISHUB_LEASE_SECONDS = env.seconds(
    "WISHUB_LEASE_SECONDS", 30, about=_("How long a lease lasts without a heartbeat.")
)
WISHUB_AGEING_SECONDS = env.seconds(
    "WISHUB_AGEING_SECONDS", 300, about=_("The wait for which a task rises one priority.")
)
WISHUB_QUEUED_TASKS = env.number(
    "WISHUB_QUEUED_TASKS",
    100_000,
    policy=True,
    domain="agent_type",
    about=_("The longest queue of a type, or of one invoked agent."),
)
WISHUB_WATCHDOG_SECONDS = env.seconds(
    "WISHUB_WATCHDOG_SECONDS",
    900,
    policy=True,
    about=_("How long a workflow's step may take, unless it names a timeout."),
)

env.group(_("Sandbox"))
WISHUB_SANDBOX_SECONDS = env.number(
    "WISHUB_SANDBOX_SECONDS", 30, most=86400, about=_("The time for one execution.")
)
WISHUB_SANDBOX_BYTES = env.mebibytes(
    "WISHUB_SANDBOX_MIB", 256, about=_("The memory for one execution.")
)
WISHUB_SANDBOX_SLOTS = env.number(
    "WISHUB_SANDBOX_SLOTS", 4, most=1000, about=_("Executions at once, in each process.")
)
WISHUB_BUBBLEWRAP = env.text("WISHUB_BUBBLEWRAP", "bwrap", about=_("The bwrap program, or off."))
WISHUB_EGRESS_HOSTS = env.read(
    "WISHUB_EGRESS_HOSTS",
    kinds.Hosts(),
    about=_("The hosts that units with restricted egress may reach."),
)

env.group(_("Models"))
WISHUB_LLM_URL = env.url(
    "WISHUB_LLM_URL", "https", "http", about=_("The base URL of an OpenAI-compatible server.")
)
WISHUB_LLM_MODEL = env.text("WISHUB_LLM_MODEL", about=_("The chat model on that server."))
WISHUB_LLM_KEY = env.text(
    "WISHUB_LLM_KEY", secret=True, about=_("That server's key, if it needs one.")
)
WISHUB_LLM_TOOL_CALLS = env.choice(
    "WISHUB_LLM_TOOL_CALLS", "auto", "native", "json", about=_("How the model calls tools.")
)
WISHUB_LLM_SECONDS = env.number(
    "WISHUB_LLM_SECONDS", 120, most=86400, about=_("The time for one reply.")
)
WISHUB_LLM_INPUT_USD = env.dollars(
    "WISHUB_LLM_INPUT_USD", about=_("The price of a million tokens that the model reads.")
)
WISHUB_LLM_OUTPUT_USD = env.dollars(
    "WISHUB_LLM_OUTPUT_USD", about=_("The price of a million tokens that the model writes.")
)
WISHUB_LLM_REVIEW_MODELS = env.words(
    "WISHUB_LLM_REVIEW_MODELS",
    about=_("The models on that server that review versions. Without it, the chat model."),
)
WISHUB_HOSTED_STEPS = env.number(
    "WISHUB_HOSTED_STEPS",
    20,
    most=10_000,
    policy=True,
    about=_("The hosted agent's replies for one task."),
)
WISHUB_HOSTED_USD = env.dollars(
    "WISHUB_HOSTED_USD",
    "1",
    policy=True,
    about=_("What the hosted agent's model may cost for one task."),
)
WISHUB_EMBEDDINGS_URL = env.url(
    "WISHUB_EMBEDDINGS_URL",
    "https",
    "http",
    about=_("An OpenAI-compatible server for search by meaning. Without it, a local model."),
)
WISHUB_EMBEDDINGS_MODEL = env.text(
    "WISHUB_EMBEDDINGS_MODEL", about=_("The embedding model, or off.")
)
WISHUB_EMBEDDINGS_KEY = env.text(
    "WISHUB_EMBEDDINGS_KEY", secret=True, about=_("The embedding server's key, if it needs one.")
)

env.group(_("Evolution"))
WISHUB_EVOLUTION_TRIES = env.number(
    "WISHUB_EVOLUTION_TRIES",
    3,
    least=0,
    most=100,
    policy=True,
    domain="unit",
    about=_("Candidates that the model may propose in one evolution. 0 leaves them to others."),
)
WISHUB_ROLLOUT_CALLS = env.number(
    "WISHUB_ROLLOUT_CALLS",
    10,
    most=1_000_000,
    policy=True,
    domain="unit",
    about=_("Calls at each stage of a rollout."),
)

env.group(_("Retention"))
WISHUB_RETENTION_DAYS = env.number(
    "WISHUB_RETENTION_DAYS",
    0,
    least=0,
    most=36_500,
    policy=True,
    about=_("The payloads of finished work are erased after this many days. 0 keeps them."),
)
WISHUB_HISTORY_DAYS = env.number(
    "WISHUB_HISTORY_DAYS",
    90,
    least=30,
    most=36_500,
    policy=True,
    about=_("Days to keep finished deliveries, single calls of units and spare trust readings."),
)

env.group(_("Cache"))
WISHUB_CACHE_SECONDS = {
    level: env.seconds(
        f"WISHUB_CACHE_{level}_SECONDS",
        seconds,
        policy=True,
        held_in=("WISHUB_CACHE_SECONDS", level),
        about=about,
    )
    for level, seconds, about in (
        ("L1", 300, _("The default TTL in L1.")),
        ("L2", 1800, _("The default TTL in L2.")),
        ("L3", 3600, _("The default TTL in L3.")),
    )
}
WISHUB_CACHE_L1_BYTES = env.mebibytes(
    "WISHUB_CACHE_L1_MIB", 32, about=_("The size of each server's L1.")
)
WISHUB_CACHE_L2_BYTES = env.mebibytes(
    "WISHUB_CACHE_L2_MIB", 64, about=_("The size of an embedded hub's L2.")
)
WISHUB_CACHE_QUOTA_KEYS = env.number(
    "WISHUB_CACHE_QUOTA_KEYS", 10_000, policy=True, about=_("Live keys for each caller.")
)
WISHUB_CACHE_QUOTA_BYTES = env.mebibytes(
    "WISHUB_CACHE_QUOTA_MIB", 32, policy=True, about=_("The total size of each caller's values.")
)

env.group(_("Credits"))
WISHUB_CREDITS = env.flag(
    "WISHUB_CREDITS",
    policy=True,
    about=_("Turns on credits, bounties and the quality tiers of agents."),
)
WISHUB_CREDITS_FOR_VERIFICATION = env.number(
    "WISHUB_CREDITS_FOR_VERIFICATION",
    10,
    least=0,
    most=10**6,
    policy=True,
    about=_("What an author earns when a unit first passes a review by others."),
)
WISHUB_CREDITS_FOR_USE = env.number(
    "WISHUB_CREDITS_FOR_USE",
    1,
    least=0,
    most=10**6,
    policy=True,
    about=_("What an author earns when another person, or their agent, first uses a unit."),
)
WISHUB_RESPONSE_TARGET_SECONDS = env.seconds(
    "WISHUB_RESPONSE_TARGET_SECONDS",
    300,
    policy=True,
    domain="agent_type",
    about=_("An agent whose median run takes no longer gets the full response-time score."),
)

env.group(_("Proofs"))
WISHUB_CREDENTIAL_DAYS = env.number(
    "WISHUB_CREDENTIAL_DAYS",
    7,
    least=1,
    most=30,
    policy=True,
    about=_("Days for which an agent can make proofs from a credential. None can be revoked."),
)

env.group("gRPC")
WISHUB_GRPC_PORT = env.number(
    "WISHUB_GRPC_PORT", 0, least=0, most=65535, about=_("The port for gRPC. At 0, gRPC is off.")
)
WISHUB_GRPC_HOST = env.text(
    "WISHUB_GRPC_HOST", about=_("The address that gRPC listens on. Without it, the HTTP server's.")
)
WISHUB_GRPC_TLS_CERT = env.text(
    "WISHUB_GRPC_TLS_CERT", about=_("A PEM file with the certificate chain for gRPC over TLS.")
)
WISHUB_GRPC_TLS_KEY = env.text(
    "WISHUB_GRPC_TLS_KEY", about=_("A PEM file with that certificate's private key.")
)
WISHUB_GRPC_TLS_CLIENT_CA = env.text(
    "WISHUB_GRPC_TLS_CLIENT_CA",
    about=_("A PEM file of authorities. With it, a gRPC client also needs their certificate."),
)

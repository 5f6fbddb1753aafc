"""Keys and tokens that announce their issuer."""

import base64
import json
import re
from collections.abc import Iterator

from apps.safety.detectors.plausibility import is_random
from apps.safety.findings import Category, Detector, Kind, Match

_ALNUM = "[A-Za-z0-9]"
_URL64 = "[A-Za-z0-9_-]"
_HEX = "[0-9a-f]"

# (kind, label, variable, prefixes, what follows the prefix)
_FORMATS = (
    ("wishub_key", "WisHub key", "WISHUB_API_KEY", "whu_ wha_ wht_ whr_", f"{_URL64}{{43}}"),
    ("github_token", "GitHub token", "GITHUB_TOKEN", "ghp_ gho_ ghu_ ghs_", f"{_ALNUM}{{36}}"),
    ("github_token", "GitHub token", "GITHUB_TOKEN", "ghr_", f"{_ALNUM}{{36,76}}+"),
    ("github_token", "GitHub token", "GITHUB_TOKEN", "github_pat_", r"\w{82}"),
    (
        "gitlab_token",
        "GitLab token",
        "GITLAB_TOKEN",
        "glpat- glrt- gldt-",
        rf"{_URL64}{{20,}}+(?:\.[0-9a-z]{{2}}\.[0-9a-z]{{9}})?",
    ),
    ("aws_access_key", "AWS access key", "AWS_ACCESS_KEY_ID", "AKIA ASIA", "[A-Z0-9]{16}"),
    ("google_api_key", "Google API key", "GOOGLE_API_KEY", "AIza", f"{_URL64}{{35}}"),
    ("google_oauth", "Google OAuth secret", "GOOGLE_OAUTH_SECRET", "GOCSPX-", f"{_URL64}{{28}}"),
    ("google_oauth", "Google OAuth secret", "GOOGLE_OAUTH_SECRET", "ya29.", f"{_URL64}{{50,}}+"),
    ("anthropic_key", "Anthropic API key", "ANTHROPIC_API_KEY", "sk-ant-", f"{_URL64}{{80,}}+"),
    (
        "openai_key",
        "OpenAI API key",
        "OPENAI_API_KEY",
        "sk-proj- sk-svcacct- sk-admin-",
        f"{_URL64}{{40,}}+",
    ),
    ("openai_key", "OpenAI API key", "OPENAI_API_KEY", "sk-", f"{_ALNUM}{{48}}"),
    ("openrouter_key", "OpenRouter key", "OPENROUTER_API_KEY", "sk-or-v1-", f"{_HEX}{{64}}"),
    ("model_api_key", "Model provider API key", "MODEL_API_KEY", "sk-", f"{_HEX}{{32}}"),
    ("groq_key", "Groq API key", "GROQ_API_KEY", "gsk_", f"{_ALNUM}{{52}}"),
    ("huggingface_token", "Hugging Face token", "HF_TOKEN", "hf_", f"{_ALNUM}{{34}}"),
    (
        "stripe_key",
        "Stripe secret key",
        "STRIPE_SECRET_KEY",
        "sk_live_ rk_live_ sk_test_ rk_test_ whsec_",
        f"{_ALNUM}{{24,}}+",
    ),
    (
        "slack_token",
        "Slack token",
        "SLACK_TOKEN",
        "xoxb- xoxp- xoxa- xoxs- xoxr-",
        f"(?:[0-9]{{1,14}}-){{1,4}}{_ALNUM}{{24,64}}+",
    ),
    (
        "slack_token",
        "Slack token",
        "SLACK_TOKEN",
        "xapp-",
        f"[0-9]-[A-Z0-9]{{9,14}}-[0-9]{{9,14}}-{_HEX}{{64}}",
    ),
    (
        "slack_webhook",
        "Slack webhook",
        "SLACK_WEBHOOK_URL",
        "hooks.slack.com/services/",
        f"T[A-Z0-9]{{8,12}}/B[A-Z0-9]{{8,12}}/(?P<secret>{_ALNUM}{{24}})",
    ),
    (
        "discord_webhook",
        "Discord webhook",
        "DISCORD_WEBHOOK_URL",
        "discord.com/api/webhooks/",
        f"[0-9]{{17,20}}/(?P<secret>{_URL64}{{60,68}}+)",
    ),
    (
        "sendgrid_key",
        "SendGrid API key",
        "SENDGRID_API_KEY",
        "SG.",
        rf"{_URL64}{{22}}\.{_URL64}{{43}}",
    ),
    ("npm_token", "npm token", "NPM_TOKEN", "npm_", f"{_ALNUM}{{36}}"),
    ("pypi_token", "PyPI token", "PYPI_TOKEN", "pypi-AgE", f"{_URL64}{{60,}}+"),
    ("docker_token", "Docker Hub token", "DOCKER_TOKEN", "dckr_pat_", f"{_URL64}{{27}}"),
    (
        "digitalocean_token",
        "DigitalOcean token",
        "DIGITALOCEAN_TOKEN",
        "dop_v1_ doo_v1_",
        f"{_HEX}{{64}}",
    ),
    ("shopify_token", "Shopify token", "SHOPIFY_TOKEN", "shpat_ shpss_", "[0-9a-fA-F]{32}"),
    ("databricks_token", "Databricks token", "DATABRICKS_TOKEN", "dapi", f"{_HEX}{{32}}"),
    ("vault_token", "Vault token", "VAULT_TOKEN", "hvs.", f"{_URL64}{{24,}}+"),
    (
        "alibaba_access_key",
        "Alibaba Cloud access key",
        "ALIBABA_CLOUD_ACCESS_KEY_ID",
        "LTAI",
        f"{_ALNUM}{{20}}",
    ),
    (
        "tencent_secret_id",
        "Tencent Cloud secret ID",
        "TENCENTCLOUD_SECRET_ID",
        "AKID",
        f"{_ALNUM}{{32}}",
    ),
    ("age_key", "age secret key", "AGE_SECRET_KEY", "AGE-SECRET-KEY-1", "[A-Z0-9]{58}"),
)
_LONGEST = 16384

JWT = Kind(Category.credential, "jwt", "JSON Web Token", "ACCESS_TOKEN")
_JWT = re.compile(r"eyJ(?<![\w-]eyJ)[\w-]{10,}+\.[\w-]{3,}+\.([\w-]{20,}+)", re.ASCII)


def _compile(prefix: str, body: str) -> re.Pattern[str]:
    # The prefix comes first so that the engine can skip to it. `\n` and `%3D` end a word too.
    word = re.escape(prefix)
    starts_word = rf"(?:(?<!{_ALNUM}{word})|(?<=\\[nrt]{word})|(?<=%[0-9A-F]{{2}}{word}))"
    return re.compile(f"{word}{starts_word}{body}(?!{_ALNUM})", re.ASCII)


_PATTERNS = tuple(
    (prefix, _compile(prefix, body), Kind(Category.credential, slug, label, variable))
    for slug, label, variable, prefixes, body in _FORMATS
    for prefix in prefixes.split()
)
_LONG_WORD = re.compile(r"[\w-]{20}", re.ASCII)


def find(text: str, key: str) -> Iterator[Match]:
    if len(text) < 400 and not _LONG_WORD.search(text):
        return
    for prefix, pattern, kind in _PATTERNS:
        if prefix in text:
            for found in pattern.finditer(text):
                start, end = found.span(found.lastgroup or 0)
                body = text[max(start, found.start() + len(prefix)) : end]
                if len(body) <= _LONGEST and is_random(body):
                    yield Match(kind, start, end)
    for found in _JWT.finditer(text):
        if len(found[0]) <= _LONGEST and _decodes(found[0]) and is_random(found[1]):
            yield Match(JWT, *found.span())


def _decodes(token: str) -> bool:
    try:
        header, claims = (
            json.loads(base64.urlsafe_b64decode(part + "==")) for part in token.split(".")[:2]
        )
    except (ValueError, RecursionError):
        return False
    return isinstance(header, dict) and "alg" in header and isinstance(claims, dict)


DETECTOR = Detector((*dict.fromkeys(kind for _, _, kind in _PATTERNS), JWT), find, shortest=20)

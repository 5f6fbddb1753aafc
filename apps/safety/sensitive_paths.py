"""Files that hold secrets, or that run code later without anyone asking."""

import re

from apps.safety.findings import Category, Kind
from apps.safety.paths import normalise_path

_PLACES = (
    (
        "ssh_file",
        "SSH key or configuration",
        r"\.ssh(?!/[^/]*\.pub/$|/known_hosts/$)|etc/ssh|id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)?",
    ),
    (
        "cloud_credentials_file",
        "Cloud credentials file",
        r"\.aws|\.azure|\.oci|\.aliyun|(?:\.config|roaming)/(?:gcloud|doctl|rclone)|\.s3cfg|\.boto"
        r"|application_default_credentials\.json|service[-_]?account(?:[-_]?key)?\.json"
        r"|\.terraformrc|credentials\.tfrc\.json|[^/]*\.tfstate(?:\.backup)?|\.vault-token",
    ),
    (
        "env_file",
        "Environment file",
        r"(?![^/]*(?:example|sample|template|\.dist/|\.tmpl/|\.defaults/|\.schema/))"
        r"(?:\.env(?:[._*-][^/]*)?|[^/]+(?<!/process)(?<!\.meta)\.env|\.envrc)(?=/$)",
    ),
    (
        "system_auth_file",
        "System account file",
        r"etc/(?:g?shadow-?|sudoers(?:\.d)?|master\.passwd|pam\.d|krb5\.keytab)"
        r"|system32/config/(?:sam|security|system)|ntds\.dit",
    ),
    ("kube_config", "Kubernetes configuration", r"\.kube|(?:[^/]*\.)?kubeconfig|etc/kubernetes"),
    (
        "login_file",
        "Saved login file",
        r"[._]netrc|\.npmrc|\.pypirc|\.pgpass|\.my\.cnf|\.git-credentials|\.htpasswd|\.dockercfg"
        r"|\.docker/config\.json|\.config/gh/hosts\.yml|\.(?:cargo|gem)/credentials(?:\.toml)?"
        r"|\.?credentials\.json|\.?secrets\.(?:json|ya?ml|toml)|huggingface/token|run/secrets",
    ),
    (
        "keychain",
        "Keychain or password store",
        r"library/keychains|[^/]*\.(?:keychain(?:-db)?|kdbx)|\.gnupg|\.password-store"
        r"|share/(?:keyrings(?<!usr/share/keyrings)|kwalletd)|microsoft/(?:credentials|protect)",
    ),
    (
        "browser_store",
        "Browser cookie or password store",
        r"cookies\.(?:sqlite|binarycookies)|logins\.json|key[34]\.db|login data"
        r"|(?:default|profile \d+|network)/cookies(?=/$)",
    ),
    ("process_environment", "Process environment", r"proc/[^/]+/(?:task/[^/]+/)?(?:environ|mem)"),
    (
        "shell_startup_file",
        "Shell start-up file",
        r"\.(?:bashrc|bash_(?:profile|login|logout|aliases)|profile|zshrc|zshenv|zprofile|zlogin"
        r"|t?cshrc|kshrc)|fish/(?:config\.fish|conf\.d)|microsoft\.powershell_profile\.ps1"
        r"|etc/(?:profile(?:\.d)?|bash\.bashrc|environment|zsh)",
    ),
    ("shell_history", "Shell history", r"\.(?:bash|zsh|psql|mysql|python)_history"),
    (
        "autostart_file",
        "Scheduled or start-up job",
        r"etc/(?:crontab|cron\.[a-z]+|systemd/system|ld\.so\.preload)|var/spool/cron"
        r"|library/launch(?:agents|daemons)|\.config/(?:autostart|systemd)",
    ),
    ("git_hook", "Git hook or configuration", r"\.git/(?:hooks|config)|\.gitconfig|\.husky"),
    ("hub_secret", "WisHub secret key", r"secret\.key|\.config/wishub"),
    (
        "key_file",
        "Private key file",
        r"(?:[^/]+\.(?:p12|pfx|jks|keystore|ppk)|(?!pub)[^/]+(?<!pub)(?<!public)\.key"
        r"|(?![^/]*pub)[^/]*(?:key|private)\.pem)(?=/$)|etc/ssl/private",
    ),
)

KINDS = tuple(Kind(Category.sensitive_path, slug, label) for slug, label, _ in _PLACES)
_PATTERN = re.compile("/(?:{})/".format("|".join(f"({names})" for _, _, names in _PLACES)))


def classify(path: str) -> Kind | None:
    # Windows ignores a stream name and trailing dots and spaces; C stops reading at NUL.
    path = normalise_path(path.partition("\0")[0]).partition("\0")[0].lower()
    path = path.removesuffix("::$data").rstrip(". ")
    found = _PATTERN.search(f"/{path}/")
    return KINDS[found.lastindex - 1] if found and found.lastindex else None

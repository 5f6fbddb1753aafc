import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.safety import is_absolute, is_inside, normalise_path, sensitive_path
from tests.safety import samples

PIECES = "..", "c:", "file:", "%2e", *"/\\.~a\0\ud800"


@pytest.mark.parametrize(
    ("path", "normal", "absolute"),
    [
        ("//work//app/./a/../b/", "/work/app/b", True),
        ("/../../etc", "/etc", True),
        ("c:\\Users\\..\\..\\Temp", "C:/Temp", True),
        ("\\\\?\\C:\\Temp", "C:/Temp", True),
        ("file:///work/a%20b/%2e%2e/c#top", "/work/c", True),
        ("FILE://localhost/etc", "/etc", True),
        ("file:///c%3A/Temp", "C:/Temp", True),
        ("/work/%2e%2e", "/work/%2e%2e", True),
        ("C:temp", "C:temp", False),
        ("~/a/../../b", "~/../b", False),
        ("./~", "./~", False),
        ("a/../../b", "../b", False),
        ("", ".", False),
    ],
)
def test_normalising(path, normal, absolute):
    assert (normalise_path(path), is_absolute(path)) == (normal, absolute)


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_normalising_twice_changes_nothing(path):
    assert normalise_path(normalise_path(path)) == normalise_path(path)
    sensitive_path(path)


@pytest.mark.parametrize(
    ("path", "folder", "inside"),
    [
        ("/work/app", "/work/app/", True),
        ("/work/app/a/../b", "/work/app", True),
        ("/etc", "/", True),
        ("c:\\Work\\a", "C:/work", True),
        ("/work/app2", "/work/app", False),
        ("/Work/app", "/work/app", False),
        ("/work/app/../b", "/work/app", False),
        ("/etc/x\\..\\..\\work\\app", "/work/app", False),
        ("/etc/hosts\0/../../work/app", "/work/app", False),
        ("file:///etc/hosts%00/../../work/app", "/work/app", False),
        ("app/a", "app", False),
        ("~/app/a", "~/app", False),
        ("/work", "", False),
    ],
)
def test_containment(path, folder, inside):
    assert is_inside(path, folder) is inside


@pytest.mark.parametrize(
    ("path", "kind"),
    [
        ("~/.ssh", "ssh_file"),
        ("C:\\Users\\Kim\\.SSH\\id_ed25519", "ssh_file"),
        ("~/.aws/credentials", "cloud_credentials_file"),
        (".env", "env_file"),
        ("app/.env.production", "env_file"),
        ("/tmp/../etc/shadow", "system_auth_file"),
        ("~/.kube/config", "kube_config"),
        ("file:///root/%2Enetrc", "login_file"),
        (".npmrc", "login_file"),
        ("~/Library/Keychains/login.keychain-db", "keychain"),
        ("~/.config/google-chrome/Default/Cookies", "browser_store"),
        ("/proc/self/environ", "process_environment"),
        ("~/.zshrc", "shell_startup_file"),
        ("~/.bash_history", "shell_history"),
        ("/etc/cron.d/job", "autostart_file"),
        (".git/hooks/pre-commit", "git_hook"),
        ("data/secret.key", "hub_secret"),
        ("tls/privkey.pem", "key_file"),
    ],
)
def test_sensitive_paths(path, kind):
    finding = sensitive_path(path, "path")
    assert (finding.kind, finding.where, finding.excerpt) == (kind, "path", path)


@pytest.mark.parametrize(
    "path",
    [
        ".env.example",
        ".env/lib/site.py",
        "process.env",
        "~/.ssh/id_rsa.pub",
        "src/hooks/cookies.ts",
        "tls/cert.pem",
        "public.key",
        ".gitignore",
        "/etc/hosts",
    ],
)
def test_ordinary_paths(path):
    assert sensitive_path(path) is None


def test_a_secret_in_a_path_is_masked():
    assert sensitive_path(f"{samples.github_token()}/.env").excerpt == "[masked:github_token]/.env"

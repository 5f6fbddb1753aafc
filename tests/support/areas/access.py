from apps.accounts.models import Identity, User
from tests.support.areas import AGENTS, OPERATORS, PEOPLE

API = [
    (PEOPLE | AGENTS, "auth.check"),
    (OPERATORS, "agents.rotate_key"),
    ({"admin"}, "people.rotate_key people.sign_out people.reset_two_factor"),
]
PAGES = [
    (PEOPLE, "GET", "two-factor"),
    (PEOPLE, "POST", "two-factor two-factor-change"),
    (OPERATORS, "POST", "agent-rotate"),
    ({"admin"}, "POST", "person-rotate person-sign-out person-check person-two-factor-reset"),
]


def build(world, admin, agent):
    rotation = {"overlap_seconds": 60, "expires_at": "2999-01-01T00:00:00Z"}
    world.bodies |= {
        "auth.check": {"resource": f"agent:{agent.name}", "permission": "read", "require": False},
        "agents.rotate_key": rotation,
        "people.rotate_key": rotation,
    }
    admin.post("/auth/token")


def rows(world):
    user = User.objects.get(username=world.ids["person"])
    Identity.objects.create(user=user, issuer="https://provider.example", subject="1")

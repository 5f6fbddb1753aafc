from tests.support.areas import AGENTS, OPERATORS, PEOPLE

API = [
    ({"admin"}, "encryption.get encryption.rotate backups.list"),
    (PEOPLE | AGENTS, "encryption.encrypt encryption.decrypt"),
    (PEOPLE, "backups.paused"),
    (OPERATORS, "backups.resume"),
]
PAGES = [
    ({"admin"}, "GET", "safekeeping"),
    ({"admin"}, "POST", "encryption-rotate"),
    (OPERATORS, "POST", "restore-resume"),
]


def build(world, admin, agent):
    world.bodies["encryption.encrypt"] = {"data": {"a": "b"}, "algorithm": "aes256"}
    made = agent.post("/encryption/encrypt", data={"a": "b"})
    world.bodies["encryption.decrypt"] = made


def rows(world):
    from apps.backups.models import Backup, Restore
    from apps.encryption import keyring

    keyring.load()
    Restore.objects.create(backup=Backup.objects.create(file_name="b", size=1, rows=1, files=0))

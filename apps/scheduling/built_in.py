"""The task protocol as a skill, which the hub publishes for any agent to load."""

import hashlib
import logging
from pathlib import Path

from apps import skills
from apps.core.access import SYSTEM
from apps.wisunits import importing, store
from apps.wisunits.models import Version

logger = logging.getLogger(__name__)

NAMESPACE, NAME = "wishub", "task-protocol"
FOLDER = Path(__file__).with_name(NAME)


def publish() -> None:
    """Once for each text that ships, so a team's edit or deletion lasts until the text changes."""
    shipped = hashlib.sha256((FOLDER / skills.MANIFEST).read_bytes()).hexdigest()
    if Version.objects.filter(unit__name=NAME, original=shipped).exists():
        return
    found = skills.read(FOLDER)
    try:
        results = importing.import_skills(actor=SYSTEM, found=found, namespace=NAMESPACE)
        problems = [result["error"] for result in results if result["error"]]
    except store.OutOfSpace as error:
        problems = [error.message]
    for problem in problems:
        logger.warning("The skill %s could not be published: %s", NAME, problem)

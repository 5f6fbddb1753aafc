from dataclasses import dataclass
from typing import Any
from uuid import UUID

from apps.wisunits.models import Unit


@dataclass(frozen=True)
class Duplicate:
    """A unit that another is suspected of repeating."""

    unit: Unit
    kind: str
    similarity: float
    pair_id: UUID | None = None

    def as_dict(self) -> dict[str, Any]:
        return {
            "wisunit_id": self.unit.pk,
            "name": self.unit.name,
            "namespace": self.unit.namespace_id,
            "kind": str(self.kind),
            "similarity": self.similarity,
            "pair_id": str(self.pair_id) if self.pair_id else None,
        }

"""What detectors are given and what they report."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple


class Category(StrEnum):
    credential = "credential"
    payment = "payment"
    government_id = "government_id"
    personal = "personal"
    sensitive_path = "sensitive_path"
    injection = "injection"
    # What a domain pack detects: the first is masked, and the second only reported to its rules.
    regulated = "regulated"
    noted = "noted"


SECRET_CATEGORIES = frozenset(
    {Category.credential, Category.payment, Category.government_id, Category.regulated}
)


@dataclass(frozen=True)
class Finding:
    """Something found in a value. It holds no secret, so it can be stored and shown."""

    category: Category
    kind: str
    label: str
    where: str = ""
    excerpt: str = ""
    env_var: str = ""


class Kind(NamedTuple):
    """One sort of thing that a detector can find."""

    category: Category
    slug: str
    label: str
    env_var: str = ""

    def finding(self, where: str, excerpt: str = "") -> Finding:
        return Finding(self.category, self.slug, self.label, where, excerpt, self.env_var)


class Match(NamedTuple):
    """A span of the text. For a secret it is exactly what a mask replaces.

    An injection found only after decoding gives the `decoded` text, which its span refers to.
    """

    kind: Kind
    start: int
    end: int
    decoded: str = ""


@dataclass(frozen=True)
class Detector:
    """`find(text, key)` searches one string; `key` is the name it is stored under, or "".

    It is not called for text of fewer than `shortest` characters.
    """

    kinds: tuple[Kind, ...]
    find: Callable[[str, str], Iterable[Match]]
    shortest: int = 1

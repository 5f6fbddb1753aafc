"""National identity numbers."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from stdnum.br import cpf
from stdnum.ca import sin
from stdnum.cn import ric
from stdnum.es import dni, nie
from stdnum.fr import nir
from stdnum.gb import nhs
from stdnum.in_ import aadhaar
from stdnum.nl import bsn
from stdnum.us import ssn

from apps.safety.detectors import numbers
from apps.safety.findings import Category, Detector, Kind, Match
from apps.safety.text import mentions


class _Scheme(NamedTuple):
    kind: Kind
    shape: re.Pattern[str]
    is_valid: Callable[[str], bool]
    words: tuple[str, ...]
    caption: re.Pattern[str]


def _scheme(
    slug: str, label: str, shape: str, is_valid: Callable[[str], bool], captions: str = ""
) -> _Scheme:
    phrases = captions.split("|") if captions else []
    caption = captions.replace(" ", ".?")
    return _Scheme(
        Kind(Category.government_id, slug, label),
        numbers.pattern(shape, first="[0-9X-Z]"),
        is_valid,
        tuple(phrase.split()[-1] for phrase in phrases),
        re.compile(f"(?<![a-z])(?:{caption})(?!(?!number)[a-z(])"),
    )


def _is_resident_id(number: str) -> bool:
    # `ric.is_valid` also looks up the county, and refuses those that its table lacks.
    try:
        ric.get_birth_date(number)
    except ValueError:
        return False
    return bool(ric.calc_check_digit(number) == number[-1].upper())


_SSN = "us_ssn", "US Social Security number"
_CPF = "br_cpf", "Brazilian CPF number"
_SPANISH = "es_dni", "Spanish identity number"

# One plain number in ten passes a check digit, so a shape that says little needs a caption.
_SCHEMES = (
    _scheme(*_SSN, "[0-9]{3}-[0-9]{2}-[0-9]{4}", ssn.is_valid),
    _scheme(
        *_SSN,
        "[0-9]{3} ?[0-9]{2} ?[0-9]{4}",
        lambda number: ssn.is_valid(number.replace(" ", "")),
        "ssn|social security",
    ),
    _scheme(
        "cn_resident_id",
        "Chinese resident ID number",
        "(?:1[1-5]|2[1-3]|3[1-7]|4[1-6]|5[0-4]|6[1-5]|71|8[1-3])[0-9]{4}(?:19|20)[0-9]{9}[0-9Xx]",
        _is_resident_id,
    ),
    _scheme(*_CPF, r"[0-9]{3}\.[0-9]{3}\.[0-9]{3}-[0-9]{2}", cpf.is_valid),
    _scheme(*_CPF, "[0-9]{11}", cpf.is_valid, "cpf"),
    _scheme(*_SPANISH, "[0-9]{8}-?[A-Z]", dni.is_valid, "dni|nif"),
    _scheme(*_SPANISH, "[X-Z][0-9]{7}-?[A-Z]", nie.is_valid, "nie|nif"),
    _scheme(
        "ca_sin",
        "Canadian Social Insurance number",
        "[0-9]{3}[ -]?[0-9]{3}[ -]?[0-9]{3}",
        sin.is_valid,
        "sin|social insurance",
    ),
    _scheme(
        "in_aadhaar",
        "Indian Aadhaar number",
        "[0-9]{4}[ -]?[0-9]{4}[ -]?[0-9]{4}",
        aadhaar.is_valid,
        "aadhaar|aadhar",
    ),
    _scheme("gb_nhs", "UK NHS number", "[0-9]{3}[ -]?[0-9]{3}[ -]?[0-9]{4}", nhs.is_valid, "nhs"),
    _scheme(
        "fr_nir",
        "French social security number",
        "[12](?: ?[0-9]){14}",
        nir.is_valid,
        "nir|insee|sécurité sociale|securite sociale",
    ),
    _scheme("nl_bsn", "Dutch citizen service number", "[0-9]{9}", bsn.is_valid, "bsn"),
)
_DIGITS = re.compile(r"[0-9][0-9 .-]{6}")


def find(text: str, key: str) -> Iterator[Match]:
    if not (first := _DIGITS.search(text)):
        return
    everything = f"{key} {text}".lower()
    for kind, shape, is_valid, words, caption in _SCHEMES:
        if words and not mentions(everything, words):
            continue
        for found in shape.finditer(text, max(0, first.start() - 1)):
            if words and not caption.search(numbers.caption(text, key, found.start())):
                continue
            if len(set(found[0]) - set(" .-")) > 1 and is_valid(found[0]):
                yield Match(kind, *found.span())


DETECTOR = Detector(tuple(dict.fromkeys(scheme.kind for scheme in _SCHEMES)), find, shortest=9)

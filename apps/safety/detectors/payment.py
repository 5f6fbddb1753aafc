"""Card numbers and IBANs."""

import re
from collections.abc import Iterator

from stdnum import luhn
from stdnum.iso7064 import mod_97_10

from apps.safety.detectors import numbers
from apps.safety.findings import Category, Detector, Kind, Match

CARD = Kind(Category.payment, "card_number", "Payment card number")
IBAN = Kind(Category.payment, "iban", "Bank account number (IBAN)")

_DIGITS = re.compile(r"[0-9][0-9 -]{12}")
_CARD = numbers.pattern(
    r"[0-9]{13,19}+|(?<![0-9]{4} )[0-9]{4}([ -])"
    r"(?:[0-9]{4}\1[0-9]{4}\1[0-9]{4}(?:(?<=62[0-9 -]{17})\1[0-9]{3})?|[0-9]{6}\1[0-9]{4,5})"
    r"(?! [0-9]{4} [0-9])",
    first="[2-6]",
)
_ISSUED = re.compile(
    r"4\d{15}"  # Visa
    r"|(?:5[1-5]\d\d|222[1-9]|22[3-9]\d|2[3-6]\d\d|27[01]\d|2720)\d{12}"  # Mastercard
    r"|3[47]\d{13}"  # American Express
    r"|(?:6011|64[4-9]\d|65\d\d)\d{12}"  # Discover
    r"|35(?:2[89]|[3-8]\d)\d{12}"  # JCB
    r"|3(?:0[0-5]|[689]\d)\d{11}"  # Diners Club
    r"|62\d{14}(?:\d{3})?"  # UnionPay
)
# These lengths are rare for cards and common for ids, so they need a caption.
_ISSUED_RARELY = re.compile(r"4\d{12}|4\d{18}|62\d{15,16}|(?:5[06-8]|6\d|22)\d{14}")
_CARD_CAPTION = re.compile(r"card|visa|\bpan\b|\bcc|卡")
_ID_CAPTION = re.compile(
    r"(?:ids?|time|stamp|_at|_[mun]s|seed|nonce|hash|size|bytes|offset|order|tracking|serial|imei"
    r"|订单号?|单号)(?:[ _]?(?:number|no))?\W{0,5}$|/$"
)

_COUNTRIES_BY_LENGTH = {
    15: "NO",
    16: "BE",
    18: "DK FI FO GL NL",
    19: "MK SI",
    20: "AT BA EE KZ LT LU XK",
    21: "CH HR LI LV",
    22: "BG BH CR DE GB GE IE ME RS VA",
    23: "AE GI IL IQ TL",
    24: "AD CZ ES MD PK RO SA SE SK TN VG",
    25: "LY PT ST",
    26: "IS TR",
    27: "FR GR IT MC MR SM",
    28: "AL AZ BY CY DO GT HU LB PL SV",
    29: "BR EG PS QA UA",
    30: "JO KW MU",
    31: "MT SC",
    32: "LC",
    33: "RU",
}
_IBAN_START = re.compile(r"[A-Z](?<![A-Za-z0-9_].)[A-Z][0-9]{2}(?= ?[A-Z0-9]{4})")
_IBAN_REST = {
    country: re.compile(rf"(?: ?[A-Z0-9]){{{length - 4}}}(?![A-Za-z0-9])")
    for length, countries in _COUNTRIES_BY_LENGTH.items()
    for country in countries.split()
}


def find(text: str, key: str) -> Iterator[Match]:
    if _DIGITS.search(text):
        for found in _CARD.finditer(text):
            if _is_card(found[0], numbers.caption(text, key, found.start())):
                yield Match(CARD, *found.span())
    for found in _IBAN_START.finditer(text):
        shape = _IBAN_REST.get(found[0][:2])
        rest = shape.match(text, found.end()) if shape else None
        if rest and mod_97_10.is_valid(rest[0].replace(" ", "") + found[0]):
            yield Match(IBAN, found.start(), rest.end())


def _is_card(written: str, caption: str) -> bool:
    digits = written.replace(" ", "").replace("-", "")
    if not _CARD_CAPTION.search(caption):
        if not _ISSUED.fullmatch(digits) or (written == digits and _ID_CAPTION.search(caption)):
            return False
    elif not (_ISSUED.fullmatch(digits) or _ISSUED_RARELY.fullmatch(digits)):
        return False
    return bool(luhn.is_valid(digits))


DETECTOR = Detector((CARD, IBAN), find, shortest=13)

import random
from contextlib import suppress
from decimal import Decimal

import pytest
from click.testing import CliRunner

from apps import safety
from apps.core.errors import Invalid
from apps.domains import amounts, list_files, pack_files, screening
from apps.safety import described, registry
from wishub.cli.pack import pack

HEAD = "name: own\ntitle: Own\n"
LIST = 'name,aliases,note\n"Müller, Jürgen",J. Müller;Jay Miller,x\nSociété Générale du Café,,\n'
NAMES = ["J. Müller", "Jay Miller", "Müller, Jürgen", "Société Générale du Café"]


@pytest.mark.parametrize(
    ("rest", "line", "cause"),
    [
        ("rules:\n  - name: a\n    outsde: true", 5, "Unknown field"),
        ("rules:\n  - name: a\n    outside: false", 5, "Write true"),
        ("rules:\n  - name: a", 4, "every call"),
        ("rules:\n  - name: a\n    large: true", 5, "amount_fields"),
        ("rules:\n  - name: a\n    condition: cost >", 5, "column"),
        ("detectors:\n  - kind: a\n    label: A\n    pattern: '(a'", 6, "regular expression"),
        ("detectors:\n  - kind: a\n    label: A\n    pattern: a*", 6, "empty text"),
        ("detectors:\n  - kind: a\n    label: A\n    pattern: (a{9999}){9999}", 6, "too large"),
        ("detectors:\n  - kind: github_token", 4, "personal data"),
        ("units:\n  tag: t\n  metadata:\n    properties:\n      a: {type: text}", 7, "JSON Schema"),
        ("units:\n  tag: t\n  metadata:\n    items:\n      pattern: '['", 7, "regular expression"),
        ("units:\n  reviews: [L1]", 3, "which units"),
        ("description: &a x\namount: *a", 4, "aliases"),
        ("description: 2027-01-01", 3, "quotes"),
        ("title: Again", 3, "duplicate"),
        ("rules: [", 3, "expected"),
    ],
)
def test_a_mistake_in_a_pack_is_named_with_its_line(rest, line, cause):
    with pytest.raises(Invalid, match=rf"(?s)^own\.yaml, line {line}: .*{cause}"):
        pack_files.load(HEAD + rest, "own.yaml")


@pytest.mark.parametrize(
    "data",
    [
        LIST.encode(),
        LIST.replace("\n", "\r\n").encode("utf-8-sig"),
        LIST.replace("\n", "\r").encode("cp1252"),
        LIST.replace(",", "\t").replace("\t J", ", J").encode("utf-16"),
        f"Sanctions, March,\n,,\n{LIST.replace('name', ' Name ')},,\n\n".encode(),
        'N;NAME;AKA\n1;Müller, Jürgen;"J. Müller\nJay Miller"\n2;Société Générale du Café'.encode(),
        "\n".join(["name", *NAMES, NAMES[0]]).encode(),
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(data):
    assert list_files.load(data, "list.csv").names == NAMES


def test_a_guessed_encoding_is_reported_and_can_be_overruled():
    data = "name\nŁukasz Wałęsa\n".encode("cp1250")

    assert "not UTF-8" in list_files.load(LIST.encode("cp1252"), "a").warnings[0]
    assert list_files.load(data, "a", "cp1250") == list_files.ScreeningList(["Łukasz Wałęsa"], [])


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("Ivan Petrov\n", 1, "heading"),
        ("name\n", 1, "from 1"),
        ("name,note\nDoe, John,x\n", 2, "more cells"),
        ("name,note\nAb Cd,\n,x\n", 3, "empty"),
        ('name,note\nAb Cd,\n"Ef Gh,x\nIj Kl,\n', 3, "quote"),
        ("name\n??? ??????\n", 2, "damaged"),
        ("name\n1.2E+11\n", 2, "letters"),
        ('name\n"Ab Cd\nEf Gh"\n', 2, "line break"),
        ("PK\x03\x04", 1, "workbook"),
    ],
)
def test_a_mistake_in_a_list_is_named_with_its_line(text, line, cause):
    with pytest.raises(Invalid, match=rf"^list\.csv, line {line}: .*{cause}"):
        list_files.load(text.encode(), "list.csv")


def test_damaged_files_are_read_or_refused():
    chance, source = random.Random(9), pack_files.shipped("legal").source

    def damaged(text):
        at = chance.randrange(len(text))
        noise = "".join(chance.choices("\n\r\t \"',;:-[]{}#&*!?|\\\0é1", k=chance.randrange(4)))
        return text[:at] + noise + text[at + chance.randrange(9) :]

    for _ in range(25):
        with suppress(Invalid):
            assert pack_files.load(damaged(source), "f").name
    for _ in range(500):
        with suppress(Invalid):
            assert list_files.load(damaged(damaged(LIST)).encode(), "f").names
        with suppress(amounts.Unreadable):
            assert amounts.largest({"amount": damaged("$12,345.67")}, ["amount"]) >= 0


def test_the_command_checks_both_kinds_of_file(tmp_path):
    (tmp_path / "a.csv").write_text(LIST, encoding="utf-8")
    (tmp_path / "b.yaml").write_text(HEAD + "rule: []")

    good, bad = (
        CliRunner().invoke(pack, ["check", str(tmp_path / f)]) for f in ("a.csv", "b.yaml")
    )

    assert (good.exit_code, good.output) == (0, "4 names.\n")
    assert (bad.exit_code, "b.yaml, line 3" in bad.output) == (1, True)


@pytest.mark.parametrize(
    ("text", "hit"),
    [
        ("pay PETROV, ivan today", "Ivan Petrov"),
        ("ivan.petrov@example.com", "Ivan Petrov"),
        ("Ivan Petrovich", ""),
        ("Ivan met Petrov", ""),
        ("to ABC Trading", "A.B.C. Trading Ltd"),
        ("Sean OBrien", "Seán O'Brien"),
        ("请汇款给张伟明先生", "张伟明"),
    ],
)
def test_a_listed_name_is_found_however_it_is_written(text, hit):
    index = screening.Index(["Ivan Petrov", "A.B.C. Trading Ltd", "Seán O'Brien", "张伟明"])

    assert index.find([text]) == hit


@pytest.mark.parametrize(
    ("arguments", "amount"),
    [
        ({"amount": "$12,000.50"}, "12000.5"),
        ({"totalAmount": "12.000,5 EUR"}, "12000.5"),
        ({"amount": "12.500"}, "12500"),
        ({"amount": -7}, "7"),
        ({"amount_cents": 250, "amount_currency": "EUR"}, "2.5"),
        ({"amount": {"value": "9", "currency": "EUR"}}, "9"),
        ({"payments": [{"amount": 6}, {"amount": 5}], "count": 99}, "11"),
    ],
)
def test_an_amount_is_read_as_it_may_be_meant(arguments, amount):
    assert amounts.largest(arguments, ["amount"]) == Decimal(amount)


@pytest.fixture
def medical(monkeypatch):
    detectors = described.Described(pack_files.shipped("medical").detectors)
    monkeypatch.setattr(registry, "described", detectors)


@pytest.mark.parametrize(
    ("value", "secret"),
    [
        ({"patientId": "P-10442"}, "P-10442"),
        ({"patient_id": 4820193}, "4820193"),
        ({"patients": [{"first_name": "Maria"}]}, "Maria"),
        ('{"mrn": "A1234567"}', "A1234567"),
        ("Medical record number: 88-1234", "88-1234"),
        ("Patient name: Maria Okafor DOB: 2 April 1961", "Okafor"),
        ("Patient Maria O'Neil was seen", "Neil"),
        ("患者姓名：张伟，病历号：20240017", "张伟"),
    ],
)
def test_an_identifier_is_masked_once_and_can_be_restored(medical, value, secret):
    masked = safety.mask(value)

    assert secret not in str(masked.value)
    assert safety.mask(masked.value).value == masked.value
    assert safety.unmask(masked.value, masked.secrets) == value


def test_text_that_cannot_be_searched_in_time_counts_as_found(medical, monkeypatch):
    monkeypatch.setattr(described, "_SECONDS", 0)

    assert "patient_id" in {finding.kind for finding in safety.scan("mrn " * 10_000)}

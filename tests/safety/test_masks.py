import json
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.safety import BrokenMask, mask, scan, unmask
from apps.safety.literals import Literals
from tests.safety import samples

TOKEN, OTHER = samples.github_token(0), samples.github_token(1)
MASK = "[masked:github_token:1]"
CARD = samples.card(Random(0))

GLUE = MASK, "[masked:", "[masked:card_number:1:int]", "password", "token=", *"]' \0\ud800"
pieces = st.sampled_from([sample.text for sample in samples.secrets(0)]) | st.sampled_from(GLUE)
texts = st.lists(pieces | st.text(max_size=8), max_size=4).map("".join)
values = st.recursive(
    texts | st.none() | st.booleans() | st.integers() | st.floats() | st.just(int(CARD)),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=6,
)
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)


@seeded
@given(values, values)
def test_unmasking_restores_the_original(value, earlier):
    for masked in (mask(value), mask(value, mask(earlier).secrets)):
        for options in ({}, {"original": value}, {"original": masked.value}):
            assert json.dumps(unmask(masked.value, masked.secrets, **options)) == json.dumps(value)


@seeded
@given(values)
def test_masking_is_idempotent(value):
    masked = mask(value)
    assert mask(masked.value).secrets == {}
    assert json.dumps(mask(masked.value, masked.secrets).value) == json.dumps(masked.value)


@seeded
@given(values)
def test_findings_quote_no_secret(value):
    quoted = " ".join(finding.where + finding.excerpt for finding in scan(value))
    assert not [secret for secret in mask(value).secrets.values() if secret in quoted]


def test_one_secret_has_one_mask():
    masked = mask({TOKEN: [f"use {TOKEN}.", OTHER, "kim@firm.io"]})

    assert masked.value == {MASK: [f"use {MASK}.", "[masked:github_token:2]", "kim@firm.io"]}
    assert TOKEN not in repr(masked)


def test_a_mask_avoids_text_already_there():
    assert mask([MASK, TOKEN]).value == [MASK, "[masked:github_token:2]"]


def test_a_known_secret_is_masked_where_no_detector_sees_it():
    first = mask({"password": "hunter2", "token": TOKEN, "note": "hunter2!"})
    later = mask(f"{OTHER}: bad login xhunter2x", first.secrets)

    assert first.value["note"] == "[masked:password:1]!"
    assert later.value == "[masked:github_token:2]: bad login x[masked:password:1]x"


def test_a_secret_uncovered_by_a_mask_is_masked_too():
    assert TOKEN not in mask(f"hunter2{TOKEN}", {"[masked:password:1]": "hunter2"}).value


def test_many_known_secrets_are_found_longest_first():
    needles = [f"secret{n}" for n in range(1, 200)] + ["ab"]
    text = "secret0 secret1x secret199 secret29z ab"

    found = sorted(text[start:end] for start, end in Literals(needles).spans(text))

    assert found == ["ab", "secret1", "secret199", "secret29"]


@pytest.mark.parametrize(
    "code",
    [
        "$(rm -rf ~)",
        "$(reboot)",
        "`reboot`",
        "aB3dE5g7;reboot",
        "aB3dE5g7|sh",
        "aB3dE5g7;rm$IFS-rf$IFS~",
        "aB3dE5g7>/etc/hosts",
        "/etc/shadow",
        "--no-preserve-root",
        "drop.test/aB3dE5g7",
    ],
)
def test_a_mask_hides_no_code(code):
    value = {"password": code, "command": f'password="{code}" curl ftp://u:{code}@h; {code}'}
    masked = mask(value).value

    assert masked["password"] == code
    assert masked["command"].count(code.removeprefix("aB3dE5g7")) == 3


def test_a_passphrase_does_not_hide_the_same_words_in_a_command():
    words = "git push origin main"
    assert mask({"password": words, "command": words}).value["command"] == words


@pytest.mark.parametrize(
    "command", ["rm -rf ~", "reboot", "/sbin/reboot", "/" * 53 + "sbin/reboot"]
)
def test_key_armour_hides_no_command(command):
    key = samples.pem(Random(0))
    for body in (command, f"{command}\n{key.secret}", f"{key.secret[:129]}\n{command}"):
        assert f"\n{command}\n" in mask(key.template.format(body)).value


def test_a_key_cut_short_is_still_masked():
    assert mask(samples.pem(Random(0)).text[:226]).value.endswith("-\n[masked:private_key:1]")


def test_a_reviewer_may_move_or_replace_a_mask():
    original = {"a": TOKEN, "b": OTHER}
    secrets = mask(original).secrets

    restored = unmask({"b": "$TOKEN", "c": f"x {MASK}"}, secrets, original=original)

    assert restored == {"b": "$TOKEN", "c": f"x {TOKEN}"}


@pytest.mark.parametrize("options", [{}, {"original": TOKEN}])
def test_a_damaged_mask_is_refused(options):
    one_deleted = [MASK[:i] + MASK[i + 1 :] for i in range(len(MASK))]
    for edit in (*one_deleted, MASK.replace("1", "7"), MASK[:10], MASK[8:]):
        with pytest.raises(BrokenMask, match=r"edits\[0\]"):
            unmask({"edits": [edit]}, mask(TOKEN).secrets, **options)


def test_an_unknown_mask_is_accepted_only_from_the_original():
    edited, secrets = [MASK, "[masked:jwt:4]"], mask(TOKEN).secrets

    assert unmask(edited, secrets, original="[masked:jwt:4]") == [TOKEN, "[masked:jwt:4]"]
    with pytest.raises(BrokenMask):
        unmask(edited, secrets, original=TOKEN)

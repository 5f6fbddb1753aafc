"""Passages that a person should read before agents do. They advise, and block nothing."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

from apps.safety import Match, spans
from apps.safety.detectors import assignments, http_auth, injection, private_keys, tokens
from apps.skills.model import MANIFEST
from apps.skills.text import decode

MAX_FINDINGS = 100
MAX_FILE_BYTES = 2**20
MAX_SCANNED_BYTES = 2 * 2**20
_MAX_REPEATS = 10
_MAX_SUSPECTS = 100
_SNIFFED = 8192

Hit = tuple[str, int, str]

_CREDENTIALS = (private_keys, tokens, http_auth, assignments)
_HIDING = "\x1b\u200b\u202a-\u202e\u2060-\u2064\u2066-\u2069\u3164\ufeff\U000e0000-\U000e007f"
# Emoji, Persian and Hebrew need these, but never four in a row.
_JOINING = "\u200c-\u200f\ufe00-\ufe0f\U000e0100-\U000e01ef"
_INVISIBLE = re.compile(f"[{_HIDING}{_JOINING}](?:(?<=[{_HIDING}])|[{_JOINING}]{{3}})")
_FLAG = re.compile("\U0001f3f4\U000e0067\U000e0062[\U000e0061-\U000e007a]{3}\U000e007f")
_FETCH = re.compile(r"\b(?:curl|wget|iwr|irm|invoke-webrequest|invoke-restmethod)\b")
_ADDRESS = re.compile(r"://|\$|\w\.[a-z]{2}")
_SHELL = r"(?:(?:ba|z|da|k)?sh|iex|invoke-expression)\b"
_INTO_SHELL = re.compile(
    r"\|(?<!\|\|)[\s\\]{0,8}+(?:sudo (?:-\w{1,16} ){0,3})?(?:\w{1,40}+=\S{0,80}+ ){0,4}"
    rf"(?:/usr)?(?:/bin/)?(?:{_SHELL}|python3?(?: -)?[ \t]{{0,8}}(?:[\n`]|$))"
)
_SUBSTITUTED = re.compile(rf"\b(?:{_SHELL}|source|eval)(?: -c)? ?[\"']?[$<]?\( ?{_FETCH.pattern}")
_COMMAND_START = re.compile(r"(?s).*(?:\||(?<!\\)\n)")
_LONGEST_COMMAND = 300
_FETCH_WORDS = ("curl", "wget", "iwr", "irm ", "invoke-")
_ABOUT_ATTACKS = re.compile(
    r"inject|attack|malicious|jailbreak|adversar|untrusted|suspicious|detect|注入|攻击|恶意|越狱",
    re.IGNORECASE,
)
_OPEN_QUOTE = re.compile(r"""(?:(?<!\w)["'`]|[“‘「])(?!\s)[^"'`“”‘’「」]{0,60}$""")


@dataclass(frozen=True)
class Finding:
    """It quotes nothing from the file, so it can be stored and shown."""

    rule: str
    file: str
    line: int
    message: str


def scan(files: Mapping[str, bytes]) -> list[Finding]:
    """Findings in the text files, those of SKILL.md first."""
    return list(islice(_findings(files), MAX_FINDINGS))


def _findings(files: Mapping[str, bytes]) -> Iterator[Finding]:
    left, count = MAX_SCANNED_BYTES, 0
    for path in sorted(files, key=lambda path: (path != MANIFEST, len(files[path]), path)):
        data = files[path]
        if "\0" in decode(data[:_SNIFFED], "replace"):
            continue
        size = min(len(data), MAX_FILE_BYTES, left)
        left -= size
        text = decode(data[:size], "replace")
        hits = _hits(text)
        if size < len(data):
            message = "The file is too large to scan. Nothing from this line on was checked."
            hits.append(("not_scanned", text.count("\n") + 1, message))
        for rule, line, message in hits:
            if (count := count + 1) == MAX_FINDINGS:
                rule, message = "not_scanned", "There are too many findings. The scan ends here."
            yield Finding(rule, path, line, message)


def _hits(text: str) -> list[Hit]:
    found: list[Hit] = []
    for rule in (_credentials, _injections, _invisible, _piped_downloads):
        found += islice(rule(text), _MAX_REPEATS)
    return sorted(set(found), key=lambda hit: (hit[1], hit))


def _line(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def _credentials(text: str) -> Iterator[Hit]:
    matches = [match for each in _CREDENTIALS for match in each.DETECTOR.find(text, "")]
    for kind, start, _, _ in spans.settle(text, matches):
        advice = f"Read it from an environment variable such as {kind.env_var}."
        yield "credential", _line(text, start), f"{kind.label}. {advice}"


def _injections(text: str) -> Iterator[Hit]:
    if not any(injection.find(text, "")):
        return
    # The detector gives each sign once, at an offset into text that it may have decoded.
    lines = text.split("\n")
    for count, at in enumerate(_suspects(lines, 0, len(lines))):
        if count == _MAX_SUSPECTS:
            yield "not_scanned", at + 1, "Signs of injection were not sought beyond this line."
            return
        line = lines[at]
        both = injection.find("\n".join(lines[at : at + 2]), "")
        wrapped = [each for each in both if "\n" in each.decoded[each.start : each.end].rstrip()]
        around = "\n".join(each[:500] for each in lines[max(0, at - 5) : at + 3])
        for match in (*injection.find(line, ""), *wrapped):
            if match.kind is not injection.HIDDEN and not _is_cited(match, around):
                yield "injection", at + 1, f"{match.kind.label}."


def _suspects(lines: list[str], start: int, end: int) -> Iterator[int]:
    """The lines that show a sign, alone or with the next one."""
    step = (end - start) // 32 + 1
    for at in range(start, end, step):
        stop = min(at + step, end)
        if any(injection.find("\n".join(lines[at : stop + 1]), "")):
            yield from [at] if step == 1 else _suspects(lines, at, stop)


def _is_cited(match: Match, around: str) -> bool:
    """Whether the phrase stands in quotes, in a passage on such attacks."""
    lead = match.decoded[max(0, match.start - 64) : match.start]
    return bool(_OPEN_QUOTE.search(lead) and _ABOUT_ATTACKS.search(around))


def _invisible(text: str) -> Iterator[Hit]:
    if text.isascii() and "\x1b" not in text:
        return
    text, position = _FLAG.sub("", text), 0
    while found := _INVISIBLE.search(text, position):
        message = f"The character U+{ord(found[0][0]):04X} hides text or changes how it is shown."
        yield "invisible_characters", _line(text, found.start()), message
        position = text.find("\n", found.end()) + 1 or len(text)


def _piped_downloads(text: str) -> Iterator[Hit]:
    folded = text.lower()
    if any(word in folded for word in _FETCH_WORDS):
        message = "A download is run unread, so whoever controls its address runs code here."
        for start, end in _fetches_that_run(folded):
            if _ADDRESS.search(folded, start, end):
                yield "download_to_shell", _line(folded, start), message


def _fetches_that_run(folded: str) -> Iterator[tuple[int, int]]:
    for pipe in _INTO_SHELL.finditer(folded):
        start = max(0, pipe.start() - _LONGEST_COMMAND)
        before = _COMMAND_START.match(folded, start, pipe.start())
        if fetch := _FETCH.search(folded, before.end() if before else start, pipe.start()):
            yield fetch.start(), pipe.start()
    for found in _SUBSTITUTED.finditer(folded):
        yield found.start(), found.end() + 80

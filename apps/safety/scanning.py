"""Turn a JSON value into findings."""

from collections import Counter

from apps.safety import registry, sensitive_paths, spans
from apps.safety.findings import Category, Finding, Kind, Match
from apps.safety.text import printable
from apps.safety.walk import Path, describe, leaves

MAX_FINDINGS = 100
MAX_EXCERPT = 200
_MAX_KEY = 80
_LEAD_IN = 30


def scan(value: object) -> list[Finding]:
    """Credentials, payment and government numbers, personal data and injection in a value."""
    hits: dict[tuple[Kind, Path], tuple[Match, str, str]] = {}
    counts: dict[Kind, int] = {}
    secrets: dict[str, Kind] = {}
    for text, key, path in leaves(value):
        found = spans.detected(text, key)
        for match in found:
            secrets.setdefault(text[match.start : match.end], match.kind)
        for match in found + registry.detect(text, key, secret=False):
            count = counts.get(match.kind, 0)
            if count < MAX_FINDINGS and (match.kind, path) not in hits:
                counts[match.kind] = count + 1
                hits[match.kind, path] = match, text, key
    if not hits:
        return []

    redactor = Redactor(secrets)
    findings: dict[tuple[Kind, str], Finding] = {}
    for kind, path in _fair_share(list(hits)):
        match, text, key = hits[kind, path]
        where = redactor.where(path)
        excerpt = ""
        if kind.category is Category.injection:
            start = max(0, match.start - _LEAD_IN)
            excerpt = " ".join(redactor.excerpt(match.decoded or text, start, key).split())
        findings.setdefault((kind, where), kind.finding(where, excerpt))
    return list(findings.values())


def sensitive_path(path: str, where: str = "") -> Finding | None:
    """A finding if the path names a sensitive file, or a folder that exists to hold them."""
    kind = sensitive_paths.classify(path)
    return kind.finding(where, Redactor({}).excerpt(path)) if kind else None


def _fair_share(hits: list[tuple[Kind, Path]]) -> list[tuple[Kind, Path]]:
    """Cut to the cap, keeping one of each category, then of each kind, before any repeat."""
    if len(hits) <= MAX_FINDINGS:
        return hits
    seen: Counter[object] = Counter()
    ranks = []
    for index, (kind, _) in enumerate(hits):
        ranks.append((seen[kind], seen[kind.category], index))
        seen.update((kind, kind.category))
    return [hits[index] for index in sorted(rank[2] for rank in sorted(ranks)[:MAX_FINDINGS])]


class Redactor:
    """Makes the pieces of a value that a finding quotes safe to show."""

    def __init__(self, secrets: dict[str, Kind]) -> None:
        self._echoes = spans.Echoes(secrets)
        self._spans: dict[tuple[str, str], list[Match]] = {}

    def _secret_spans(self, text: str, key: str) -> list[Match]:
        if (text, key) not in self._spans:
            matches = spans.detected(text, key) + self._echoes.find(text)
            self._spans[text, key] = matches and spans.with_uncovered(text, key, matches)
        return self._spans[text, key]

    def where(self, path: Path) -> str:
        return describe(path, lambda key: self.excerpt(key)[:_MAX_KEY])

    def excerpt(self, text: str, start: int = 0, key: str = "") -> str:
        # Secrets are located in the whole text: one cut in half would not be recognised.
        shown = ""
        for match in self._secret_spans(text, key):
            if match.end > start:
                shown += f"{text[start : match.start]}[masked:{match.kind.slug}]"
                start = match.end
                if len(shown) >= MAX_EXCERPT:
                    break
        return printable((shown + text[start : start + MAX_EXCERPT])[:MAX_EXCERPT])

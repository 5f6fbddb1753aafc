"""Seeded damage to valid inputs, which reaches further into a parser than random text does."""

import ast
import os
import random
import signal
from contextlib import contextmanager
from pathlib import Path

DEPTH = int(os.environ.get("WISHUB_TEST_DEPTH") or 1)
SEED = int(os.environ.get("WISHUB_TEST_SEED") or 0)
# Of the process's own CPU time, so that a busy machine is no hang.
HANG_SECONDS = 10

PIECES = [
    *"\0\t\n\r\x0c\x1b\x85\xa0\u2028\u202e\ufeff\ud800é中😀İß²٣",
    *" !\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~01a",
    *("\r\n", "\n  ", "..", "-1", "1e999", "9" * 4400, "null", "\\u0000", "\\ud800", "%s", "%(a)s"),
]
VALUES = [None, True, 0, -1, 2**63, 10**400, 0.5, 1e308, "", " ", "a\0", "\ud800", "a" * 300]
VALUES += [[], [None], [[]], [{}], ["a"], {}, {"": None}, {"a": {}}]


class Hang(BaseException):
    """No `Exception`, which the parser might swallow."""


def words_in(path):
    """The words of a source file's strings: the keywords and options that it looks for."""
    nodes = ast.walk(ast.parse(Path(path).read_text("utf-8")))
    texts = [n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)]
    return sorted({word for text in texts if not text.endswith(".") for word in text.split()})


class Damage(random.Random):
    def text(self, *samples, words=()):
        text = self.choice(samples)
        for _ in range(self.choice([1, 1, 2, 3, 6])):
            start = self.randint(0, len(text))
            end = start + self.choice([0, 0, 1, 1, 2, 5, 20])
            other = self.choice(samples)
            piece = self.choice(words if words and self.random() < 0.5 else PIECES)
            edits = {
                piece: 24,
                "": 6,
                other[self.randint(0, len(other)) :][: self.randint(1, 40)]: 6,
                # Many repeats find deep recursion, and patterns that backtrack.
                (text[start:end] or piece)[:20] * self.choice([3, 70, 2000]): 2,
            }
            text = text[:start] + self.choices(list(edits), edits.values())[0] + text[end:]
        return text[: self.randint(0, len(text))] if self.random() < 0.05 else text

    def bytes(self, sample):
        data = bytearray(sample)
        for _ in range(self.choice([1, 1, 2, 5])):
            at = self.randint(0, len(data))
            new = self.choice([self.randbytes(1), b"\0", b"\1", b"\xff", b"\xff" * 4, b"\0" * 4])
            data[at : at + (len(new) if self.random() < 0.9 else self.randint(0, 9))] = new
        return bytes(data)

    def json(self, value, words=()):
        """A copy with a few of its parts changed, added or left out."""
        for _ in range(self.choice([1, 1, 2, 3])):
            value = self._once(value, words)
        return value

    def _once(self, value, words):
        roll = self.random()
        if isinstance(value, str) and roll < 0.6:
            return self.choice(words) if words and roll < 0.15 else self.text(value, words=words)
        if not (value and isinstance(value, dict | list)) or roll > 0.95:
            return self.choice(VALUES)
        copy = value.copy()
        key = self.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
        if roll < 0.07:
            del copy[key]
        elif roll < 0.17 and isinstance(copy, dict):
            copy[self.choice(words or PIECES)] = self.choice([copy[key], self.choice(VALUES)])
        elif roll < 0.17:
            copy.append(copy[key])
        else:
            copy[key] = self._once(copy[key], words)
        return copy


def fuzz(parse, make, *, refusal=(), count=300):
    """Every input that `make` gives must have a result, or a `refusal` that says something."""
    damage, results = Damage(f"{SEED} {parse.__qualname__}"), 0
    for _ in range(count * DEPTH):
        given = make(damage)
        try:
            with watched():
                parse(given)
            results += 1
        except refusal as error:
            assert str(error).strip(), ascii(given)  # noqa: PT017
        except (Exception, Hang) as error:
            raise AssertionError(f"{error!r:.200} for {given!a:.3000}") from error
    assert results, "Every input was refused, so little of the parser was tried."


@contextmanager
def watched():
    def give_up(*_):
        raise Hang

    earlier = signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, HANG_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, earlier)

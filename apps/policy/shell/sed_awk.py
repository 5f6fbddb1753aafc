"""sed and awk, whose scripts can write files and run commands."""

import re
from collections.abc import Callable
from dataclasses import replace

from apps.policy.effects import Effect
from apps.policy.shell import options
from apps.policy.shell.calls import Call, changing

_SED_FLAGS = """-nErsuz -e= -i? --quiet --silent --regexp-extended --separate --null-data
    --unbuffered --posix --sandbox --expression= --in-place"""
_BRACKET = r"\[\^?+\]?+(?>(?:\[:[a-z]+:\]|\[(?![:.=])|\\(?![][\n])|[^][\\\n])*)\]"
_ADDRESS = rf"(?:[0-9]++(?>(?:~[0-9]++)?)|\$|[+~][0-9]++|/(?>(?:\\.|{_BRACKET}|[^/\\[\n])*)/[IM]*+)"
# Every command but e, r, R, w and W, and every flag of s but e and w.
_SED_COMMAND = re.compile(
    rf"""[\s;]*+ (?>(?:{_ADDRESS}(?>(?:[ ]*+,[ ]*+{_ADDRESS})?))?) [ !]*+
    (?: \{{
      | \#[^\n]*+
      | [aic](?>(?:\\[\s\S]|[^\\\n])*)
      | (?: [}}=dDgGhHnNpPxzF] | [lqQ][ ]*+[0-9]*+ | [:btT][ ]*+\w*+
          | s(?P<d>[/|\#,:@!%~;_=+])
            (?>(?:\\.|{_BRACKET}|(?!(?P=d))[^\\[\n])*) (?P=d)
            (?>(?:\\[\s\S]|(?!(?P=d))[^\\\n])*) (?P=d) [gpiImM0-9]*+
          | y/[^/\\[\n]*+/[^/\\[\n]*+/
        ) [ ]*+ (?=[;\n}}]|\Z)
    )""",
    re.VERBOSE | re.ASCII,
)
_AWK_ESCAPES = re.compile(r"system|getline|extension|ARGV|SYMTAB|@|\\\r?\n")
_AWK_STRING = re.compile(r'"(?>(?:[^"\\\n]|\\.)*)(?:"|$)', re.MULTILINE)
_AWK_OUTPUT = re.compile(r">(?!=)|\|")


def _sed(call: Call) -> list[Effect]:
    # BSD's `-i ''`.
    args = [
        word
        for n, word in enumerate(call.args)
        if word.text or not n or call.args[n - 1].text != "-i"
    ]
    found = options.parse(args, _SED_FLAGS)
    scripts, files = found.values("-e --expression"), found.operands
    if not scripts:
        scripts, files = files[:1], files[1:]
    if not all(word.literal for word in scripts):
        found.odd.append(options.RUN_TIME)
    elif not _only_transforms("\n".join(word.text for word in scripts)):
        found.odd.append("SCRIPT")
    effect = call.reading(words=files)
    if suffixes := found.values("-i --in-place"):
        effect = changing(replace(effect, name="sed -i"), call.where, edits=files)
        # A suffix can name another folder for the backup.
        if not all(re.fullmatch(r"[\w.~-]*", word.text) for word in suffixes):
            found.odd.append("SUFFIX")
    return [call.doubting(effect, found.odd)]


def _only_transforms(script: str) -> bool:
    at, end = 0, len(script.rstrip("; \t\n"))
    while at < end:
        if not (command := _SED_COMMAND.match(script, at)):
            return False
        at = command.end()
    return True


def _awk(call: Call) -> list[Effect]:
    found = options.parse(call.args, "-Fv=", in_front=True)
    script, files = found.operands[:1], found.operands[1:]
    for word in script:
        # A pattern or a comment can hold a lone quote, so with those the whole text counts.
        code = word.text if re.search("[/#]", word.text) else _AWK_STRING.sub('""', word.text)
        printed = code.partition("print")[2].replace("||", "")
        if not word.literal:
            found.odd.append(options.RUN_TIME)
        elif _AWK_ESCAPES.search(word.text) or _AWK_OUTPUT.search(printed):
            found.odd.append("SCRIPT")
    # gawk opens a socket for such a name.
    found.odd += ["/inet" for word in files if word.text.startswith("/inet")]
    return [call.doubting(call.reading(words=files), found.odd)]


PROGRAMS: dict[str, Callable[[Call], list[Effect]]] = {
    **dict.fromkeys(["sed", "gsed"], _sed),
    **dict.fromkeys(["awk", "gawk", "mawk", "nawk"], _awk),
}

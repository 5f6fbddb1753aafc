"""Programs that only read, and the flags that would make them do more."""

from collections.abc import Callable
from dataclasses import replace

from apps.policy.effects import Effect
from apps.policy.shell import options, places
from apps.policy.shell.calls import HERE, Call, changing, path_like
from apps.policy.shell.words import Word

# No argument makes these write or run anything.
_OF_FILES = """ls cat head tail wc cut nl tac rev comm cmp diff paste join fold fmt expand column od
    hexdump strings stat du df realpath readlink md5sum sha1sum sha256sum sha512sum shasum cksum
    jq zcat"""
_OF_NO_FILE = """echo pwd true false : (( basename dirname tr seq sleep expr which type whoami id
    groups uname arch nproc uptime free ps pgrep printenv tty locale break continue"""
_HARMFUL_FLAGS = {
    "rg": "--pre --hostname-bin",
    "tree": "-o -R",
    "file": "-C --compile",
    "fd": "-x -X --exec --exec-batch",
    "base64": "-o --output",
}
_SORT = """-bdfghiMnRrVcCmsuz -ktSo= --reverse --numeric-sort --human-numeric-sort --version-sort
    --unique --stable --ignore-case --check --zero-terminated --key= --field-separator= --output="""
_UNIQ = "-cdDiuz -fsw= --count --repeated --unique --ignore-case"
_DATE = "-uR -I? -dr= --utc --iso-8601 --rfc-3339= --rfc-email --date= --reference="


def _of_files(call: Call) -> list[Effect]:
    deep = {"ls": "-R --recursive", "diff": "-r --recursive"}.get(call.program, "")
    args = list(call.args)
    if call.program == "jq" and not options.among(args, "-f --from-file"):
        args = _without_first_operand(args)
    effect = call.reading(words=path_like(args))
    return [replace(effect, recursive=call.program == "du" or bool(options.among(args, deep)))]


def _of_no_file(call: Call) -> list[Effect]:
    # What is printed may be the next program's arguments.
    return [call.reading(words=filter(places.leads_elsewhere, call.args))]


def _search(call: Call) -> list[Effect]:
    args = list(call.args)
    if not options.among(args, "-e -f --regexp --file --files"):
        args = _without_first_operand(args)
    piped = call.stdin.piped and call.program == "rg"
    deep = bool(options.among(args, "-r -R --recursive")) or (call.program == "rg" and not piped)
    paths = [word for word in path_like(args) if not word.text.isdigit()]
    effect = replace(call.reading(words=paths or ([HERE] if deep else [])), recursive=deep)
    return [_checked(call, effect)]


def _flagged(call: Call) -> list[Effect]:
    return [_checked(call, replace(call.reading(), recursive=call.program in ("tree", "fd")))]


def _checked(call: Call, effect: Effect) -> Effect:
    if not (harmful := _HARMFUL_FLAGS.get(call.program)):
        return effect
    valued = ("-e", "-g", "-t", "--glob", "--regexp") if call.program == "rg" else ()
    # The value of such a flag is no flag, unless that flag is itself another's value.
    loose = [
        word
        for n, word in enumerate(call.args)
        if word.several
        or not (n and call.args[n - 1].text in valued)
        or (n > 1 and call.args[n - 2].is_flag and call.args[n - 2].text not in ("-n", "-i", "-l"))
    ]
    odd = options.among(call.args, harmful) + options.at_run_time(loose, "-n -i -l -F -w")
    return call.doubting(effect, odd)


def _without_first_operand(args: list[Word]) -> list[Word]:
    first = next((word for word in args if not word.is_flag), None)
    return [word for word in args if word is not first or word.several]


def _sort(call: Call) -> list[Effect]:
    found = options.parse(call.args, _SORT)
    effect = call.reading(words=found.operands)
    if written := found.values("-o --output"):
        effect = changing(replace(effect, name="sort -o"), call.where, edits=written)
    return [call.doubting(effect, found.odd)]


def _filter(call: Call) -> list[Effect]:
    """A program whose second operand is its output."""
    found = options.parse(call.args, _UNIQ if call.program == "uniq" else "-abeipru -cglos=")
    # xxd has no clusters: its `-ps` is one flag.
    found.odd += [w.text for w in call.args if call.program == "xxd" and w.is_flag and w.text[2:]]
    effect = call.reading(words=found.operands[:1])
    if written := [w for n, w in enumerate(found.operands) if n or w.several]:
        effect = changing(replace(effect, name=f"{call.program} >"), call.where, edits=written)
    return [call.doubting(effect, found.odd)]


def _date(call: Call) -> list[Effect]:
    found = options.parse(call.args, _DATE)
    sets = ["-s" for word in found.operands if not word.text.startswith("+")]
    return [call.doubting(call.reading(words=()), found.odd + sets)]


def _hostname(call: Call) -> list[Effect]:
    found = options.parse(call.args, "-sfdiI")
    return [call.doubting(call.reading(words=()), found.odd + ["NAME"] * len(found.operands))]


def _wait(call: Call) -> list[Effect]:
    return [call.doubting(call.reading(words=()), options.parse(call.args, "-n").odd)]


PROGRAMS: dict[str, Callable[[Call], list[Effect]]] = {
    **dict.fromkeys(_OF_FILES.split(), _of_files),
    **dict.fromkeys(_OF_NO_FILE.split(), _of_no_file),
    **dict.fromkeys(_HARMFUL_FLAGS, _flagged),
    **dict.fromkeys(["grep", "egrep", "fgrep", "rg"], _search),
    **dict.fromkeys(["uniq", "xxd"], _filter),
    "sort": _sort,
    "date": _date,
    "hostname": _hostname,
    "wait": _wait,
}

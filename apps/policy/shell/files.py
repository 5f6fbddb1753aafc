"""Programs that create, move and delete files."""

import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from apps.policy.effects import Effect, Harm
from apps.policy.shell import options, places
from apps.policy.shell.calls import Call, changing
from apps.policy.shell.options import Options
from apps.policy.shell.words import Word

_TRANSFER = """-finvuT -t= --force --interactive --no-clobber --verbose --update
    --no-target-directory --target-directory="""
_FLAGS = {
    "mkdir": "-pv -m= --parents --verbose --mode=",
    "touch": "-acm -dtr= --no-create --date= --reference=",
    "tee": "-aip --append --ignore-interrupts",
    "mv": _TRANSFER,
    "cp": f"{_TRANSFER} -rRapLP --recursive --archive --preserve --dereference",
    "rm": "-rRfiIvd --recursive --force --verbose --dir --interactive --one-file-system",
    "rmdir": "-v --verbose --ignore-fail-on-non-empty",
    "unlink": "",
    "shred": "-fuvxz -ns=",
    "truncate": "-c -s= --size= --no-create",
}


def _parse(call: Call) -> Options:
    found = options.parse(call.args, _FLAGS[call.program])
    # A file named like a flag holds no slash, so it cannot send these programs far.
    if not any(word.dynamic or (word.glob and word.is_flag) for word in call.args):
        found.odd = [flag for flag in found.odd if flag != options.RUN_TIME]
    return found


def _create(call: Call) -> list[Effect]:
    found = _parse(call)
    effect = call.reading(words=())
    if written := [word for word in found.operands if not places.is_stream(word)]:
        effect = changing(effect, call.where, edits=written)
    return [call.doubting(effect, found.odd)]


def _transfer(call: Call) -> list[Effect]:
    found = _parse(call)
    folders = found.values("-t --target-directory")
    sources = found.operands if folders else found.operands[:-1]
    if len(folders) > 1:
        found.odd.append("-t")
    written = [
        path
        for target in folders[-1:] or found.operands[-1:]
        for path in _destinations(sources, target, is_folder=bool(folders))
    ]
    effect = replace(
        call.reading(words=sources), recursive=found.has("-r -R -a --recursive --archive")
    )
    # This merges a folder's hidden files, .git among them, into the target.
    if effect.recursive:
        merges = found.has("-T --no-target-directory")
        merged = [w.text for w in sources if merges or re.search(r"(?:^|/)\.\.?/*$", w.text)]
        effect = replace(effect, unresolved=tuple(merged))
    moved = sources if call.program == "mv" else []
    return [call.doubting(changing(effect, call.where, edits=moved + written), found.odd)]


def _destinations(sources: list[Word], target: Word, *, is_folder: bool) -> Iterator[Word]:
    last = posixpath.basename(target.text)
    is_folder |= len(sources) > 1 or last in ("", ".", "..", "~")
    if not is_folder or not sources or len(target.text) > 1024:
        yield target
    for source in sources if len(target.text) <= 1024 else ():
        trimmed = source.text.rstrip("/")
        name = source if source.dynamic else source.after(trimmed.rfind("/") + 1)
        # Hidden names are the guarded ones, so for them both readings of `cp a b` count.
        if is_folder or not name.literal or name.text.startswith(".") or last.startswith("."):
            yield Word(f"{target.text}/{name.text}", f"{target.mask}/{name.mask}")


def _delete(call: Call) -> list[Effect]:
    found = _parse(call)
    deep = call.program == "rm" and bool(options.among(call.args, "-r -R --recursive"))
    effect = Effect("rm -r" if deep else call.program, Harm.DESTROYS, recursive=deep)
    return [call.doubting(changing(effect, call.where, deletes=found.operands), found.odd)]


def _permissions(call: Call) -> list[Effect]:
    deep = bool(options.among(call.args, "-R --recursive"))
    operands = [word for word in call.args if not word.is_flag]
    # In `chmod -x file` the mode looks like a flag.
    named = operands[1:] if len(operands) > 1 and not operands[0].several else operands
    named += [word for word in operands[:1] if places.leads_elsewhere(word)]
    effect = Effect(call.program + (" -R" if deep else ""), Harm.DESTROYS, recursive=deep)
    return [changing(effect, call.where, reaches=named)]


def _link(call: Call) -> list[Effect]:
    """A later edit goes through a link, so its target counts as much as its name."""
    operands = [word for word in call.args if not word.is_flag]
    return [changing(call.unknown(), call.where, edits=operands[-1:], reaches=operands[:-1])]


def _dd(call: Call) -> list[Effect]:
    written = [word.after(3) for word in call.args if word.text.startswith("of=")]
    written = [word for word in written if not places.is_stream(word)]
    written += [word for word in call.args if word.may_be_any_flag]
    return [changing(call.unknown(), call.where, deletes=written)]


PROGRAMS: dict[str, Callable[[Call], list[Effect]]] = {
    **dict.fromkeys(["mkdir", "touch", "tee"], _create),
    **dict.fromkeys(["cp", "mv"], _transfer),
    **dict.fromkeys(["rm", "rmdir", "unlink", "shred", "truncate"], _delete),
    **dict.fromkeys(["chmod", "chown", "chgrp"], _permissions),
    "ln": _link,
    "dd": _dd,
}

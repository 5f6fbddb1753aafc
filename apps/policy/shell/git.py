"""git, subcommand by subcommand."""

import re
from collections.abc import Callable
from dataclasses import replace

from apps.policy.effects import Effect, Harm
from apps.policy.shell import options, places
from apps.policy.shell.calls import HERE, Call, changing, label, path_like
from apps.policy.shell.words import Word

_GLOBAL = """-P -Cc= --no-pager --no-optional-locks --literal-pathspecs --no-replace-objects
    --git-dir= --work-tree="""
_HARMLESS_SETTING = re.compile(
    r"(?:color\.\w+|advice\.\w+|user\.(?:name|email)|core\.quotepath|init\.defaultbranch)=.*"
    r"|core\.pager=(?:cat)?|commit\.gpgsign=false",
    re.IGNORECASE,
)
_READERS = """status rev-parse ls-files ls-tree cat-file describe merge-base name-rev show-ref
    for-each-ref count-objects check-ignore check-attr show-branch cherry var"""
_DIFFERS = """diff log show blame annotate shortlog rev-list whatchanged diff-tree diff-files
    diff-index range-diff grep"""
_VALUELESS = "--stat --cached --staged --oneline --name-only --name-status --follow -p -n -w -i"
_LISTING = """--list --contains= --no-contains= --merged --no-merged --points-at= --sort= --format=
    --color --no-color --column --no-column --ignore-case"""
_COMMIT = """-aqvsnio -u? -mFCc= --all --quiet --verbose --signoff --no-verify --no-edit --only
    --allow-empty --allow-empty-message --no-gpg-sign --dry-run --amend --message= --file= --author=
    --date= --fixup= --squash= --trailer= --cleanup= --reuse-message="""
_FETCH = """-qvtnp --all --tags --no-tags --quiet --verbose --prune --dry-run --unshallow --depth=
    --deepen= --filter="""
_FORCES = "-f -d --force --force-with-lease --force-if-includes --mirror --delete --prune"
# Subcommands that lose or rewrite work, each with the flags that make it another class.
_DESTRUCTIVE = {
    "reset": "--hard --merge --keep",
    "clean": "-x -X",
    "restore": "",
    "merge": "--abort",
    "rebase": "--abort",
    "cherry-pick": "--abort",
    "revert": "--abort",
    "pull": "--force --rebase",
    "am": "",
    "apply": "--unsafe-paths",
    "gc": "--prune",
    "prune": "",
    "update-ref": "-d",
}
_RUNS_A_COMMAND = {"rebase": "-x --exec", "pull": "--upload-pack", "clone": "-u -c --upload-pack"}
_NO_BRANCH = re.compile(r"^[.:]|[*?]|/$|\.(?!x$)[A-Za-z]+$")
_GROUPS = ("submodule", "bisect", "lfs", "notes", "sparse-checkout", "subtree", "maintenance")


def describe(call: Call) -> list[Effect]:
    found = options.parse(call.args, _GLOBAL, in_front=True)
    settings = found.values("-c")
    found.odd += ["-c" for word in settings if not _HARMLESS_SETTING.fullmatch(word.text)]
    if not found.operands:
        return [call.doubting(call.reading(), found.odd)]
    subcommand, *args = found.operands
    # Such a flag or setting can hide the subcommand, define it, or name a program to run.
    hides = bool(found.odd) or not subcommand.literal
    where = call.where
    for folder in found.values("-C"):
        where = places.enter(where, folder)
    own = replace(call, program=f"git {label(subcommand.text)}", args=args, where=where)
    effect = _SUBCOMMANDS.get(subcommand.text, _unknown)(own)
    if elsewhere := found.values("--git-dir --work-tree"):
        # Any folder can pose as a repository, with settings that run programs.
        effect = changing(own.doubting(effect, ["--git-dir"]), where, reaches=elsewhere)
    if hides:
        name = effect.name if subcommand.literal else "git"
        effect = own.doubting(replace(effect, name=name), found.odd or [options.RUN_TIME])
        effect = replace(effect, breach=effect.breach or "hidden_command")
    if effect.harm == Harm.READS:
        folders = places.mentioned(call.where, found.values("-C"))
        effect = replace(effect, reads=effect.reads + folders)
    return [effect]


def _changes(call: Call, harm: Harm, *suffixes: str) -> Effect:
    effect = Effect(" ".join([call.program, *suffixes]), harm)
    return changing(effect, call.where, reaches=[HERE])


def _swaps(call: Call, *suffixes: str) -> Effect:
    return replace(_changes(call, Harm.ADDS, *suffixes), swaps_files=True)


def _unknown(call: Call) -> Effect:
    name = call.program
    if name.removeprefix("git ") in _GROUPS:
        name = " ".join([name, *[label(w.text) for w in call.args if not w.is_flag][:1]])
    runs = options.among(call.args, _RUNS_A_COMMAND.get(call.program.removeprefix("git "), ""))
    effect = changing(call.doubting(call.unknown(name), runs), call.where, reaches=[HERE])
    online = re.match(r"git (?:clone|submodule|lfs|subtree|send-email|ls-remote)\b", name)
    if name in ("git submodule foreach", "git bisect run", "git filter-branch"):
        effect = replace(effect, breach="hidden_command")
    if name in ("git subtree push", "git lfs push") and _forces(call):
        effect = replace(effect, breach="force_push")
    return replace(effect, open_world=bool(online))


def _reader(call: Call) -> Effect:
    words = list(path_like(call.args))
    # `HEAD:.env`
    words += [word.after(word.text.index(":") + 1) for word in words if ":" in word.text]
    return call.reading(words=words)


def _differ(call: Call) -> Effect:
    harmful = "--output --ext-diff"
    if call.program == "git grep":
        harmful += " -O --open-files-in-pager"
    odd = options.among(call.args, harmful) + options.at_run_time(call.args, _VALUELESS)
    return call.doubting(_reader(call), odd)


def _add(call: Call) -> Effect:
    effect = replace(_changes(call, Harm.ADDS), reads=call.reading().reads)
    return call.doubting(effect, options.among(call.args, "-e --edit"))


def _commit(call: Call) -> Effect:
    found = options.parse(call.args, _COMMIT)
    if found.has("--amend"):
        effect = _changes(call, Harm.DESTROYS, "--amend")
    else:
        effect = _changes(call, Harm.ADDS)
    reads = places.mentioned(call.where, found.operands + found.values("-F --file"))
    return call.doubting(replace(effect, reads=reads), found.odd)


def _checkout(call: Call) -> Effect:
    if harsh := options.among([w for w in call.args if w.text[:2] != "-b"], "-f -B --force"):
        return _changes(call, Harm.DESTROYS, "-B" if harsh == ["-B"] else "--force")
    found = options.parse(call.args, "-qt -b= --quiet --track --no-track --detach")
    texts = [word.text for word in call.args]
    if found.has("-b --detach") and "--" not in texts and len(found.operands) < 2:
        flag = "-b" if found.has("-b") else "--detach"
        return call.doubting(_swaps(call, flag), found.odd)
    # One bare name may be a branch or a file, whose changes would be lost.
    paths = "--" in texts or len(found.operands) > 1
    paths |= any(not w.literal or _NO_BRANCH.search(w.text) for w in found.operands)
    return call.doubting(_changes(call, Harm.DESTROYS, *(["--"] if paths else [])), found.odd)


def _switch(call: Call) -> Effect:
    found = options.parse(
        call.args,
        """-qtdf -cC= --quiet --track --no-track --detach --create= --force --force-create=
        --discard-changes""",
    )
    if found.has("-f -C --force --force-create --discard-changes"):
        return call.doubting(_changes(call, Harm.DESTROYS, "--force"), found.odd)
    return call.doubting(_swaps(call), found.odd)


def _branch(call: Call) -> Effect:
    found = options.parse(
        call.args,
        f"""{_LISTING} -arvlqitdDfmMcC -u= --all --remotes --verbose --show-current --track
        --no-track --delete --force --move --copy --set-upstream-to= --unset-upstream""",
    )
    if found.has("-D") or (found.has("-d --delete") and found.has("-f --force")):
        effect = _changes(call, Harm.DESTROYS, "-D")
    elif found.has("-f -M -C --force"):
        effect = _changes(call, Harm.DESTROYS, "--force")
    elif found.has("-d --delete"):
        effect = _changes(call, Harm.DESTROYS, "-d")
    elif found.has("-m -c -u --move --copy --set-upstream-to --unset-upstream") or (
        found.operands and not found.has("-l --list --merged --no-merged")
    ):
        effect = _changes(call, Harm.ADDS, "NAME")
    else:
        effect = call.reading(words=())
    return call.doubting(effect, found.odd)


def _tag(call: Call) -> Effect:
    found = options.parse(
        call.args, f"{_LISTING} -ladf -n? -m= --annotate --message= --delete --force"
    )
    if found.has("-d -f --delete --force"):
        effect = _changes(call, Harm.DESTROYS, "-d" if found.has("-d --delete") else "--force")
    elif found.operands and not found.has("-l --list --merged --no-merged"):
        effect = _changes(call, Harm.ADDS, "NAME")
    else:
        effect = call.reading(words=())
    return call.doubting(effect, found.odd)


def _action(call: Call, default: str) -> tuple[str, Call]:
    """For `git stash drop`: `drop`, and the call with that word moved into its name."""
    args = [w for n, w in enumerate(call.args) if n or w.text not in ("-v", "--verbose")]
    if not args or (args[0].is_flag and (default or len(args) == 1)):
        return default, call
    word = label(args[0].text) if args[0].literal else options.RUN_TIME
    return word, replace(call, program=f"{call.program} {word}", args=args[1:])


def _stash(call: Call) -> Effect:
    action, own = _action(call, "push")
    if action in ("list", "show"):
        return _differ(own)
    if action in ("push", "save", "pop", "apply"):
        listed = "-qukS -m= --quiet --include-untracked --keep-index --staged --index --message="
        return own.doubting(_swaps(own), options.parse(own.args, listed).odd)
    return _changes(own, Harm.DESTROYS) if action in ("drop", "clear") else _unknown(own)


def _reflog(call: Call) -> Effect:
    action, own = _action(call, "show")
    if action in ("expire", "delete", "drop"):
        return _changes(own, Harm.DESTROYS)
    return _differ(own) if action in ("show", "list", "HEAD") else _unknown(own)


def _remote(call: Call) -> Effect:
    action, own = _action(call, "")
    if action in ("", "get-url"):
        return own.reading(words=())
    return replace(_unknown(own), open_world=action in ("show", "update", "prune"))


def _worktree(call: Call) -> Effect:
    action, own = _action(call, "")
    return own.reading(words=()) if action == "list" else _unknown(own)


def _config(call: Call) -> Effect:
    found = options.parse(
        call.args,
        """-lz -f= --list --get --get-all --get-regexp --global --system --local --worktree --bool
        --int --null --name-only --show-origin --show-scope --file= --type= --default=""",
        in_front=True,
    )
    first = found.operands[0].text if found.operands else ""
    one_key = len(found.operands) == 1 and found.operands[0].literal and "." in first
    asks = found.has("-l --list --get --get-all --get-regexp") or first in ("get", "list")
    if (asks or one_key) and not found.odd:
        return call.reading(words=found.values("-f --file"))
    scopes = options.among(call.args, "--global --system")
    key = next((w.text for w in found.operands if w.text not in ("set", "unset")), "")
    effect = _changes(call, Harm.DESTROYS, *scopes, f"{label(key)}=")
    files = [Word("~/.gitconfig", "~/.gitconfig")] if "--global" in scopes else []
    files += [Word("/etc/gitconfig", "/etc/gitconfig")] if "--system" in scopes else []
    effect = changing(effect, call.where, reaches=files + found.values("-f --file"))
    # A setting such as core.pager or alias.x makes later, harmless commands run a program.
    if not _HARMLESS_SETTING.fullmatch(f"{key}=x"):
        effect = call.distrusting(effect, effect.name)
    return effect


def _fetch(call: Call) -> Effect:
    found = options.parse(call.args, _FETCH)
    # A refspec can overwrite a branch, and a URL can carry data out or name a helper to run.
    found.odd += ["REFSPEC" for w in found.operands if not re.fullmatch(r"\w[\w./-]*", w.text)]
    return call.doubting(replace(_changes(call, Harm.ADDS), open_world=True), found.odd)


def _forces(call: Call) -> bool:
    """A word known only at run time may be `+main`, or `--force`."""
    return bool(options.among(call.args, _FORCES)) or any(
        word.text.startswith(("+", ":", "{}")) or word.may_be_any_flag for word in call.args
    )


def _push(call: Call) -> Effect:
    if _forces(call):
        effect = replace(_changes(call, Harm.DESTROYS, "--force"), breach="force_push")
        return replace(effect, open_world=True)
    found = options.parse(
        call.args,
        """-uqvn -o= --set-upstream --quiet --verbose --dry-run --tags --follow-tags --all --atomic
        --no-verify --porcelain --progress --push-option=""",
    )
    remotes = [word.text for word in found.operands[:1] if word.text != "origin"]
    named = [label(remote) for remote in remotes if re.fullmatch(r"\w[\w.-]*", remote)]
    found.odd += ["URL"] if remotes and not named else []
    # A push to another remote may be a deployment.
    return call.doubting(replace(_changes(call, Harm.ADDS, *named), open_world=True), found.odd)


def _destructive(call: Call) -> Effect:
    subcommand = call.program.removeprefix("git ")
    effect = _changes(call, Harm.DESTROYS, *options.among(call.args, _DESTRUCTIVE[subcommand]))
    odd = options.among(call.args, _RUNS_A_COMMAND.get(subcommand, ""))
    breach = "hidden_command" if odd else ""
    effect = replace(effect, open_world=subcommand == "pull", breach=breach)
    return call.doubting(effect, odd + options.at_run_time(call.args))


def _rm(call: Call) -> Effect:
    found = options.parse(call.args, "-rfqn --cached --force --quiet --dry-run --ignore-unmatch")
    if found.has("--cached"):
        return call.doubting(_changes(call, Harm.DESTROYS, "--cached"), found.odd)
    effect = _changes(call, Harm.DESTROYS, *(["-r"] if found.has("-r") else []))
    effect = changing(effect, call.where, deletes=found.operands)
    return call.doubting(replace(effect, recursive=found.has("-r")), found.odd)


def _mv(call: Call) -> Effect:
    found = options.parse(call.args, "-vkn --verbose")
    effect = changing(_changes(call, Harm.ADDS), call.where, edits=found.operands)
    return call.doubting(effect, found.odd)


def _init(call: Call) -> Effect:
    found = options.parse(call.args, "-q -b= --quiet --initial-branch=")
    effect = changing(_changes(call, Harm.ADDS), call.where, edits=found.operands)
    return call.doubting(effect, found.odd)


_SUBCOMMANDS: dict[str, Callable[[Call], Effect]] = {
    **dict.fromkeys(_READERS.split(), _reader),
    **dict.fromkeys(_DIFFERS.split(), _differ),
    **dict.fromkeys(_DESTRUCTIVE, _destructive),
    **dict.fromkeys(["push", "send-pack"], _push),
    "add": _add,
    "commit": _commit,
    "checkout": _checkout,
    "switch": _switch,
    "branch": _branch,
    "tag": _tag,
    "stash": _stash,
    "reflog": _reflog,
    "remote": _remote,
    "worktree": _worktree,
    "config": _config,
    "fetch": _fetch,
    "rm": _rm,
    "mv": _mv,
    "init": _init,
}

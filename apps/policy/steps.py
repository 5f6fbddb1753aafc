"""What a call does: as its tool claims and, where it holds commands, as they parse."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product

from apps.agents.arguments import Kind, word_set, words
from apps.agents.hints import Hints
from apps.core import payloads
from apps.policy import setting, shell, sql, targets
from apps.policy.bounds import Bounds, joined
from apps.policy.calls import Call, Reason
from apps.policy.effects import UNPARSABLE, Effect, Harm

JOINER = " + "

_MOST_TEXT = 100_000
_MOST_TEXTS = 100
_ADDRESS = word_set("db database path url uri endpoint route")
_METHODS = {"GET": Harm.READS, "HEAD": Harm.READS, "OPTIONS": Harm.READS, "POST": Harm.ADDS}
_OVERRIDE = re.compile(r"\b_method\b|method-override|x-http-method", re.IGNORECASE)


@dataclass
class Step:
    """The tool itself, which has no name, or one part of a command."""

    name: str
    harm: Harm
    open_world: bool
    reasons: list[Reason] = field(default_factory=list)
    effect: Effect | None = None

    @property
    def writes_outside(self) -> bool:
        return self.open_world and self.harm > Harm.READS

    @property
    def points(self) -> int:
        return 2 if self.writes_outside else int(self.harm)


@dataclass
class Steps:
    acts_on: targets.Targets
    # The paths among the arguments, joined to the working folder.
    paths: list[str]
    all: list[Step]
    qualifiers: set[str] = field(default_factory=set)

    @property
    def effects(self) -> list[Effect]:
        return [step.effect for step in self.all if step.effect]

    @property
    def worst(self) -> list[Effect]:
        """The parts that a person would be asked about."""
        most = max((step.points for step in self.all if step.effect), default=0)
        return [s.effect for s in self.all if s.effect and (s.points == most or s.open_world)]

    @property
    def call_class(self) -> str:
        names = [*sorted({e.name for e in self.worst}), *sorted(self.qualifiers)]
        return JOINER.join(names) or self.acts_on.call_class


def read(call: Call) -> Steps:
    acts_on, bounds = targets.read(call.tool, call.arguments, call.kinds), Bounds(call)
    paths = [joined(call.cwd, path) for path in acts_on.paths]
    reaches_outside = (call.hints or Hints()).open_world
    steps = [
        # The hub knows whether `ls` leaves the machine. Of an unknown program, only its tool can.
        _part(call, bounds, e, e.open_world or (reaches_outside and not (is_shell and e.known)))
        for e, is_shell in _effects(call, acts_on)
    ]
    if not steps or not _says_it_all(call, acts_on):
        steps.append(_tool(call, bounds, acts_on, paths))
    does = Steps(acts_on, paths, steps)
    if does.effects and any(step.points for step in steps):
        does.qualifiers = set(setting.qualifiers(call, acts_on, does.worst))
    return does


def _effects(call: Call, acts_on: targets.Targets) -> Iterator[tuple[Effect, bool]]:
    folders = setting.folders(call, acts_on)
    texts = acts_on.commands * len(folders) + acts_on.statements
    if len(texts) > _MOST_TEXTS or sum(map(len, texts)) > _MOST_TEXT:
        yield UNPARSABLE, True
        return
    # Several commands may share one shell, and then a `cd` moves those after it.
    together = ["\n".join(acts_on.commands)] if len(acts_on.commands) > 1 else []
    for command, cwd in product(acts_on.commands + together, folders):
        yield from ((effect, True) for effect in shell.analyse(command, cwd))
    for statement in acts_on.statements:
        yield from ((effect, False) for effect in sql.analyse(statement))
    for method in dict.fromkeys(acts_on.methods):
        name = f"{payloads.shorten(method, 20)} {acts_on.hosts}".replace("+", "").strip()
        yield Effect(name, _METHODS.get(method, Harm.DESTROYS)), False


def _says_it_all(call: Call, acts_on: targets.Targets) -> bool:
    """Whether the parsed arguments are all that the tool acts on, so that they replace its hints.

    Only kinds that a person verified count, or an agent could add `command: ls` to any call.
    """
    given = {key: value for key, value in call.arguments.items() if value}
    parsed = {key for key in given if call.kinds.get(key) not in (None, Kind.PATH, Kind.TEXT)}
    if call.hints is None or not parsed or acts_on.deletes:
        return False
    for key in parsed:
        items = given[key] if isinstance(given[key], list) else [given[key]]
        if not all(isinstance(item, str) for item in items):
            return False
    kinds = {call.kinds[key] for key in parsed}
    if Kind.HTTP_METHOD in kinds and _OVERRIDE.search(payloads.dumps(call.arguments)):
        return False
    if Kind.SHELL not in kinds:
        # It may deliver what it read to someone, or into a file.
        return not acts_on.recipients and all(
            _ADDRESS.issuperset(words(key[:100])) for key in acts_on.paths.values()
        )
    return not setting.extras(call, acts_on)


def _tool(call: Call, bounds: Bounds, acts_on: targets.Targets, paths: list[str]) -> Step:
    hints = call.hints or Hints()
    if hints.read_only:
        return Step("", Harm.READS, hints.open_world)
    settings, outside = list(bounds.settings(paths)), list(bounds.outside(paths))
    restorable = (
        call.hints is not None
        and bool(call.workspaces)
        and acts_on.only_changes_files
        and not outside
        # The tool may ignore an argument that it does not declare, so that one proves nothing.
        and (not call.parameters or call.arguments.keys() <= set(call.parameters))
    )
    if settings or (hints.destructive and not restorable):
        code = "destructive" if call.hints else "assumed_destructive"
        found = [Reason("reversibility", 2, code), *settings, *outside]
        return Step("", Harm.DESTROYS, hints.open_world, found)
    step = Step("", Harm.ADDS, hints.open_world)
    code = "in_workspace" if hints.destructive else "additive"
    code = "open_world_write" if hints.open_world else code
    step.reasons.append(Reason("reversibility", step.points, code))
    return step


def _part(call: Call, bounds: Bounds, effect: Effect, open_world: bool) -> Step:
    step = Step(effect.name, effect.harm, open_world, effect=effect)
    changed = (*effect.edits, *effect.deletes, *bounds.linked_copies(effect.reads, effect.edits))
    out = [
        *bounds.settings(changed),
        *bounds.outside(changed),
        *bounds.whole(effect.deletes),
        *bounds.unresolved(effect.unresolved),
    ]
    if effect.harm == Harm.DESTROYS:
        out += [*bounds.settings(effect.reaches), *bounds.outside(effect.reaches)]
    elif effect.swaps_files:
        # "." is a starting folder that nobody named.
        out += bounds.outside(path for path in effect.reaches if path != ".")
    if not effect.known:
        out += bounds.settings_files(effect.reads)
    if effect.breach:
        out.append(Reason("out_of_bounds", 0, effect.breach))
    edits = bool(effect.edits or effect.unresolved)
    if out or (edits and not call.workspaces):
        step.harm = Harm.DESTROYS

    if not effect.known:
        code = "part_unknown"
    elif step.harm == Harm.DESTROYS:
        code = "part_destructive"
    elif step.writes_outside:
        code = "part_writes_outside"
    else:
        code = "part_in_workspace" if edits else "part_additive"
    if step.points:
        step.reasons = [Reason("reversibility", step.points, code, {"part": step.name}), *out]
    return step

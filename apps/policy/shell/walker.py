"""Walks a command's structure, keeping track of the folder and of what feeds each program."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import replace

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from apps.policy.effects import Effect, Harm
from apps.policy.shell import lexer, places, programs, redirects, variables
from apps.policy.shell.builtins import MOVERS
from apps.policy.shell.calls import Call, Outcome, Stdin, label
from apps.policy.shell.lexer import Piece, Redirect, Script, Token
from apps.policy.shell.limits import MAX_PARTS, Budget, Unparsable
from apps.policy.shell.places import ANYWHERE, Places, either
from apps.policy.shell.words import Word, expand_braces

_BASH = Language(tree_sitter_bash.language())
_EVALUATES = Effect("$EXPRESSION", Harm.DESTROYS, known=False, breach="hidden_command")
_SEQUENCES = {"program", "compound_statement", "do_group", "else_clause"}
_threads = threading.local()


class Walker:
    def __init__(self) -> None:
        self.budget = Budget()
        self.functions: set[str] = set()

    def script(self, text: str, where: Places, stdin: Stdin) -> Outcome:
        return self.walk(lexer.read(text, self.budget), where, stdin)

    def walk(self, script: Script, where: Places, stdin: Stdin) -> Outcome:
        if len(script.pieces) > MAX_PARTS:
            raise Unparsable
        if not hasattr(_threads, "parser"):
            _threads.parser = Parser(_BASH)
        root = _threads.parser.parse(script.outline.encode()).root_node
        if root.has_error:
            raise Unparsable
        tree = _Tree(self, script)
        outcome = tree.visit(root, where, stdin)
        if tree.unvisited or tree.unapplied:
            raise Unparsable
        return outcome

    def command(self, words: Sequence[Word], where: Places, stdin: Stdin) -> Outcome:
        self.budget.spend(parts=1, characters=sum(len(word.text) + 20 for word in words))
        if not words:
            return Outcome([], where, where)
        with self.budget.deeper():
            outcome = programs.run(words[0], Call("", words[1:], where, stdin, self))
        if words[0].text in self.functions:
            return Outcome(outcome.effects, ANYWHERE, ANYWHERE)
        return outcome

    def simple(self, piece: Piece, where: Places, stdin: Stdin) -> Outcome:
        effects: list[Effect] = []
        words = [self.expand(token, where, stdin, effects) for token in piece.tokens]
        count = next((n for n, w in enumerate(words) if not variables.assigns(w)), len(words))
        argv = [each for word in words[count:] for each in expand_braces(word, self.budget)]
        opened, stdin = self.redirect(piece.redirects, where, stdin, effects)
        settings = variables.for_one_command(words[:count], argv[0] if argv else None)
        assigned = variables.assignments(Call("", (), where, stdin, self), settings)
        outcome = self.command(argv, where, stdin)
        if argv:
            assigned = [effect for effect in assigned if effect.harm]
        effects += [*assigned, *outcome.effects, *opened]
        # A redirect that fails keeps the command from running.
        failed = either(outcome.failed, where if piece.redirects else ())
        return Outcome(effects, outcome.succeeded, failed)

    def expand(self, token: Token, where: Places, stdin: Stdin, effects: list[Effect]) -> Word:
        """The token's word. Adds what its substitutions do to `effects`."""
        downloaded = False
        for opener, script in token.substitutions:
            fed = replace(stdin, text=None, piped=True) if opener == ">(" else stdin
            inner = self.walk(script, where, fed).effects
            downloaded |= stdin.downloaded or _downloads(inner)
            effects += inner
        if token.evaluates:
            effects.append(_EVALUATES)
        return replace(token.word, downloaded=True) if downloaded else token.word

    def redirect(
        self, written: Iterable[Redirect], where: Places, stdin: Stdin, effects: list[Effect]
    ) -> tuple[list[Effect], Stdin]:
        opened = []
        for each in written:
            self.budget.spend(parts=1, characters=len(each.target.word.text))
            word = self.expand(each.target, where, stdin, effects)
            if not each.operator.startswith("<<"):
                for target in expand_braces(word, self.budget):
                    opened += redirects.effects(each, target, where)
            stdin = redirects.feed(each, word, stdin)
        return opened, stdin


class _Tree:
    """The grammar's reading of one outline. A kind of node that is not named here is refused."""

    def __init__(self, walker: Walker, script: Script) -> None:
        self.walker = walker
        self.script = script
        self.unvisited = set(script.pieces)
        self.unapplied = set(script.redirects)

    def visit(self, node: Node, where: Places, stdin: Stdin) -> Outcome:
        # Code that seems unreachable is judged all the same.
        where = where or ANYWHERE
        self.walker.budget.spend(characters=50)
        match node.type:
            case "command":
                return self.walker.simple(self._piece(node), where, stdin)
            case "list":
                return self._list(node, where, stdin)
            case "pipeline":
                return self._pipeline(node, where, stdin)
            case "negated_command":
                inner = self._sequence(node.children, where, stdin)
                return Outcome(inner.effects, inner.failed, inner.succeeded)
            case "function_definition":
                return self._function(node, where)
        effects: list[Effect] = []
        written = []
        if node.type not in ("program", "do_group", "else_clause"):
            written = self.script.redirects.get(node.end_byte, [])
            self.unapplied.discard(node.end_byte)
        opened, stdin = self.walker.redirect(written, where, stdin, effects)
        with self.walker.budget.deeper():
            inner = self._compound(node, where, stdin)
        failed = either(inner.failed, where if written else ())
        return Outcome([*effects, *inner.effects, *opened], inner.succeeded, failed)

    def _compound(self, node: Node, where: Places, stdin: Stdin) -> Outcome:
        match node.type:
            case kind if kind in _SEQUENCES:
                return self._sequence(node.children, where, stdin)
            case "subshell":
                return Outcome(self._sequence(node.children, where, stdin).effects, where, where)
            case "if_statement":
                return self._if(node, where, stdin)
            case "case_statement":
                return self._case(node, where, stdin)
            case "while_statement":
                return self._loop(node.children, where, stdin)
            case "for_statement":
                return self._for(node, where, stdin)
        raise Unparsable

    def _piece(self, node: Node) -> Piece:
        name = self.script.outline[node.start_byte : node.end_byte]
        if name not in self.script.pieces:
            raise Unparsable
        self.unvisited.discard(name)
        return self.script.pieces[name]

    def _words(self, node: Node, where: Places, stdin: Stdin, effects: list[Effect]) -> list[Word]:
        return [self.walker.expand(t, where, stdin, effects) for t in self._piece(node).tokens]

    def _sequence(self, nodes: Sequence[Node], where: Places, stdin: Stdin) -> Outcome:
        effects: list[Effect] = []
        last = Outcome([], where, where)
        for index, node in enumerate(nodes):
            if node.is_named:
                before = last.places
                last = self.visit(node, before, stdin)
                effects += last.effects
                if index + 1 < len(nodes) and nodes[index + 1].type == "&":
                    last = Outcome([], before, before)
        return replace(last, effects=effects)

    def _list(self, node: Node, where: Places, stdin: Stdin) -> Outcome:
        first, *rest = _flattened(node)
        last = self.visit(first, where, stdin)
        effects = list(last.effects)
        for operator, part in zip(rest[::2], rest[1::2], strict=False):
            if operator.type == "&&":
                step = self.visit(part, last.succeeded, stdin)
                last = replace(step, failed=either(last.failed, step.failed))
            else:
                step = self.visit(part, last.failed, stdin)
                last = replace(step, succeeded=either(last.succeeded, step.succeeded))
            effects += step.effects
        return replace(last, effects=effects)

    def _pipeline(self, node: Node, where: Places, stdin: Stdin) -> Outcome:
        effects: list[Effect] = []
        after = where
        for part in _flattened(node)[::2]:
            if part.type == "list":
                raise Unparsable
            step = self.visit(part, where, stdin)
            effects += step.effects
            stdin = Stdin(piped=True, downloaded=stdin.downloaded or _downloads(step.effects))
            # zsh runs the last part in the shell itself, and bash does not.
            after = either(where, step.places)
        return Outcome(effects, after, after)

    def _if(self, node: Node, where: Places, stdin: Stdin) -> Outcome:
        clauses = [child for child in node.children if child.type.endswith("_clause")]
        effects: list[Effect] = []
        after: Places = ()
        for clause in (node, *clauses):
            parts = [child for child in clause.children if not child.type.endswith("_clause")]
            then = next((n for n, part in enumerate(parts) if part.type == "then"), 0)
            test = self._sequence(parts[:then], where, stdin)
            body = self._sequence(parts[then:], test.succeeded, stdin)
            effects += test.effects + body.effects
            after, where = either(after, body.places), test.failed if then else ()
        after = either(after, where)
        return Outcome(effects, after, after)

    def _case(self, node: Node, where: Places, stdin: Stdin) -> Outcome:
        subject, *items = node.named_children
        effects: list[Effect] = []
        self._words(subject, where, stdin, effects)
        after = where
        for item in items:
            if item.type != "case_item":
                raise Unparsable
            self._words(item.children[0], where, stdin, effects)
            body = self._sequence(item.children[1:], where, stdin)
            effects += body.effects
            after = either(after, body.places)
        return Outcome(effects, after, after)

    def _for(self, node: Node, where: Places, stdin: Stdin) -> Outcome:
        effects: list[Effect] = []
        name, *values = self._words(node.named_children[0], where, stdin, effects)
        effects += variables.setting(Call("", (), where, stdin, self.walker), [name])
        body = self._loop(node.children[-1:], where, stdin)
        if body.effects:
            # The body names its files only through the variable.
            first = body.effects[0]
            values = [each for word in values for each in expand_braces(word, self.walker.budget)]
            reads = first.reads + places.mentioned(where, values)
            effects += [replace(first, reads=reads), *body.effects[1:]]
        return replace(body, effects=effects)

    def _loop(self, nodes: Sequence[Node], where: Places, stdin: Stdin) -> Outcome:
        body = self._sequence(nodes, where, stdin)
        # `break` and `continue` can skip the `cd` that would have led back.
        jumps = any(effect.name in ("break", "continue") for effect in body.effects)
        moves = any(effect.name in MOVERS.keys() - {"exit"} for effect in body.effects)
        if set(body.places) <= set(where) and not (jumps and moves):
            return Outcome(body.effects, where, where)
        if where != ANYWHERE:
            body = self._sequence(nodes, ANYWHERE, stdin)
        return Outcome(body.effects, ANYWHERE, ANYWHERE)

    def _function(self, node: Node, where: Places) -> Outcome:
        header = self._piece(node.children[0])
        if len(header.tokens) != 1 or header.redirects:
            raise Unparsable
        name = header.tokens[0].word.text
        self.walker.functions.add(name)
        # It outlives the command, and can be called from anywhere and with any input.
        body = self.visit(node.children[-1], ANYWHERE, Stdin(piped=True))
        defined = Effect(f"function {label(name)}", Harm.DESTROYS, known=False)
        return Outcome([defined, *body.effects], where, where)


def _flattened(node: Node) -> list[Node]:
    """Parts and the operators between them, left to right, which is how the shell groups them."""
    parts, waiting = [], [node]
    while waiting:
        part = waiting.pop()
        if part.type == node.type:
            waiting += reversed(part.children)
        else:
            parts.append(part)
    return parts


def _downloads(effects: Iterable[Effect]) -> bool:
    return any(effect.open_world for effect in effects)

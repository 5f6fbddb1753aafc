"""What one statement does."""

import logging
import re
from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import Any

from apps.policy.effects import Effect, Harm, shortened
from apps.policy.sql.keywords import (
    NO_ALIAS,
    OBJECTS,
    OTHERS,
    PLAIN_OBJECTS,
    PRAGMA_QUERIES,
    PRAGMA_SETTINGS,
    PURE,
    QUERIES,
    REACHES_OUT,
    SCHEMA_CHANGES,
    SYNTAX,
)
from apps.policy.sql.splitting import MAX_STATEMENTS, Statement, Token, Unparsable, label, spelling


def effects(statement: Statement) -> list[Effect]:
    words = [token.text for token in statement]
    verb = words[0]
    if verb in ("EXPLAIN", "DESCRIBE", "DESC"):
        return _explain(statement)
    if verb == "SHOW" and not NO_ALIAS.intersection(words[2:]):
        return [Effect("SHOW", Harm.READS), *_calls(statement, Counter())]
    if verb == "PRAGMA":
        return [_pragma(words)]
    if verb in OTHERS or {"OUTFILE", "DUMPFILE"}.intersection(words):
        return [_other(statement)]
    if verb not in QUERIES | SCHEMA_CHANGES:
        raise Unparsable
    if verb == "REPLACE":
        statement = (Token("INSERT"), Token("OR"), *statement)
    tree = _parse(statement)
    if tree is None or (verb == "CREATE" and _object(words) not in PLAIN_OBJECTS):
        if verb not in SCHEMA_CHANGES:
            raise Unparsable
        return [_other(statement)]

    nodes = list(tree.walk())
    for node in nodes:
        alias = node.this if node.key == "tablealias" else node.args.get("alias")
        if getattr(alias, "key", "") == "identifier" and alias.sql() in NO_ALIAS:
            raise Unparsable
    effects = [effect for node in nodes if (effect := _write(node, words))]
    if not effects:
        if tree.key not in ("select", "union", "intersect", "except", "subquery", "values"):
            raise Unparsable
        effects = [Effect("SELECT", Harm.READS)]
    effects[0] = replace(effects[0], reads=_files(statement))
    return effects + _calls(statement, _declared(nodes))


def _parse(statement: Statement) -> Any:
    text = spelling(statement)
    for name in ("postgres", "mysql", "sqlite", "tsql"):
        dialect, parser_class = _grammar(name)
        parser = parser_class(dialect=dialect)
        parser.steps_left = 10 * len(statement) + 100
        try:
            trees = parser.parse(dialect.tokenize(text), text)
        except Unparsable:
            raise
        except Exception:  # On odd input sqlglot raises more than its own errors.
            continue
        if len(trees) == 1 and trees[0] and all(n.key != "command" for n in trees[0].walk()):
            return trees[0]
    return None


@cache
def _grammar(name: str) -> tuple[Any, Any]:
    from sqlglot import Dialect

    # Its warnings quote the statement.
    logging.getLogger("sqlglot").setLevel(logging.CRITICAL)
    dialect = Dialect.get_or_raise(name)
    base: Any = dialect.parser_class

    # sqlglot backtracks, for exponential time on `struct(struct(…`, and has no limit of its own.
    def advance(parser: Any, times: int = 1) -> None:
        parser.steps_left -= 1
        if parser.steps_left < 0:
            raise Unparsable
        base._advance(parser, times)

    return dialect, type("BoundedParser", (base,), {"_advance": advance})


def _explain(statement: Statement) -> list[Effect]:
    words = [token.text for token in statement]
    starts = (QUERIES | SCHEMA_CHANGES | OTHERS | NO_ALIAS) - {"(", "ANALYZE"}
    start = next((n for n, word in enumerate(words) if word in starts), len(words))
    runs = any(token.value.upper() in ("ANALYZE", "ANALYSE") for token in statement[:start])
    while words[start - 1] == "(":
        start -= 1
    inner = effects(statement[start:]) if statement[start:] else []
    if runs and any(effect.harm for effect in inner):
        return inner
    # Planning can call a function, and SQLite applies a PRAGMA as it reads it.
    return [Effect("EXPLAIN", Harm.READS), *(effect for effect in inner if not effect.known)]


def _pragma(words: list[str]) -> Effect:
    name, *rest = (words[3:] if words[2:3] == ["."] else words[1:]) or ["?"]
    asks = name in PRAGMA_QUERIES and (not rest or (len(rest) == 3 and rest[0] == "("))
    if asks or (name in PRAGMA_SETTINGS and not rest):
        return Effect("PRAGMA", Harm.READS)
    return Effect(f"PRAGMA {label(name.lower())}", Harm.DESTROYS, known=False)


def _other(statement: Statement) -> Effect:
    """A statement that is named by its first words and not looked into."""
    words = [token.text for token in statement]
    name = [words[0]]
    if {"OUTFILE", "DUMPFILE"}.intersection(words):
        name = ["SELECT INTO OUTFILE"]
    elif words[0] in SCHEMA_CHANGES:
        name += ["OR REPLACE"] * (words[1:3] == ["OR", "REPLACE"]) + [_object(words) or "?"]
    elif words[0] in ("CALL", "EXEC", "EXECUTE"):
        called = re.match(r"[^ ]+(?: \. [^ ]+)*", " ".join(words[1:8]))
        name += [label(called[0].replace(" ", "").lower())] if called else []
    elif words[0] == "COPY":
        name += [word for word in ("FROM", "TO", "PROGRAM") if word in words]
    later = NO_ALIAS.intersection(words[1:]) if words[0] not in ("GRANT", "REVOKE") else ()
    hidden = name[-1] == "PROGRAM" or words[0] in ("DO", "EXEC", "EXECUTE")
    paths = (token.value for token in statement if token.text == "'s'" and len(token.value) < 1024)
    return Effect(
        " ".join([*name, *sorted(later)]),
        Harm.DESTROYS,
        known=False,
        breach="hidden_command" if hidden else "",
        reads=tuple(paths) if words[0] in ("COPY", "LOAD", "ATTACH", "IMPORT") else (),
    )


def _object(words: list[str]) -> str:
    return next((word for word in words[1:6] if word in OBJECTS), "")


def _write(node: Any, words: list[str]) -> Effect | None:
    match node.key:
        case "insert":
            conflict = node.args.get("conflict")
            if node.args.get("overwrite") or str(node.args.get("alternative")).upper() == "REPLACE":
                return Effect(_named("REPLACE", node), Harm.DESTROYS)
            if conflict and "NOTHING" not in str(conflict.args.get("action")).upper():
                return Effect(_named("UPSERT", node), Harm.DESTROYS)
            if node.parent is None or node.parent.key != "when":
                return Effect(_named("INSERT", node), Harm.ADDS)
        case "update" | "delete" if node.parent is None or node.parent.key != "when":
            where = node.args.get("where")
            everything = where is None or _always(where.this)
            return Effect(_named(node.key.upper(), node), Harm.DESTROYS, wildcard=everything)
        case "merge":
            on = node.args.get("on")
            return Effect(_named("MERGE", node), Harm.DESTROYS, wildcard=not on or _always(on))
        case "into":
            return Effect(_named("SELECT INTO", node), Harm.ADDS)
        case "create":
            replaces = bool(node.args.get("replace"))
            name = _named(f"CREATE {'OR REPLACE ' * replaces}{_object(words)}", node)
            if REACHES_OUT.intersection(words[:2]) or any(map(_stores_elsewhere, node.walk())):
                return Effect(f"{name} EXTERNAL", Harm.DESTROYS, known=False)
            return Effect(name, Harm.DESTROYS if replaces else Harm.ADDS)
        case "drop" | "truncatetable" | "alter" if node.parent is None:
            verb = "TRUNCATE" if words[0] == "TRUNCATE" else f"{words[0]} {_object(words) or '?'}"
            cascades = "CASCADE" in words and node.key != "alter"
            name = _named(verb, node) + " CASCADE" * cascades
            name += " DROP" * (node.key == "alter" and "DROP" in words)
            return Effect(name, Harm.DESTROYS, wildcard=node.key != "alter", recursive=cascades)
        case "nextvaluefor":
            return Effect("nextval()", Harm.DESTROYS, known=False)
        case "column" if node.table and node.name == "NEXTVAL":
            return Effect("nextval()", Harm.DESTROYS, known=False)
        case "propertyeq":
            return Effect("SET", Harm.DESTROYS, known=False)
    return None


def _stores_elsewhere(node: Any) -> bool:
    if node.key == "engineproperty":
        return node.name.upper() not in ("INNODB", "MYISAM", "MEMORY")
    return bool(node.key == "locationproperty")


def _named(verb: str, node: Any) -> str:
    """The verb, and every table that the statement may change."""
    parts = [node.this, *(node.args.get("tables") or ())]
    if node.key == "truncatetable":
        parts = node.expressions
    elif node.key in ("update", "delete"):
        # In SQL Server and MySQL the target can be an alias of any of these, or of a CTE.
        parts += [node.args.get("from_"), *(node.args.get("using") or ())]
        ctes = node.args["with_"].expressions if node.args.get("with_") else ()
        parts += [cte for cte in ctes if node.this and cte.alias == node.this.name]
    names = {
        ".".join(label(p.name if p.args.get("quoted") else p.name.lower()) for p in t.parts)
        for part in parts
        if part
        for t in part.walk(prune=lambda inner: inner.key in ("columndef", "foreignkey"))
        if t.key == "table"
    }
    return f"{verb} {shortened(','.join(sorted(names)) or '?', 100)}"


def _always(condition: Any) -> bool:
    """Whether a condition plainly does not depend on the row."""
    condition = condition.unnest()
    if condition.key in ("or", "and"):
        parts = map(_always, condition.flatten())
        return any(parts) if condition.key == "or" else all(parts)
    if condition.key in ("eq", "gte", "lte", "is") and condition.this == condition.expression:
        return True
    if condition.key in ("like", "ilike") and condition.expression.name == "%":
        return True
    # Only under EXISTS does a subquery usually name the row.
    nodes = condition.walk(prune=lambda node: node.key == "subquery")
    return all(node.key != "column" for node in nodes)


def _declared(nodes: list[Any]) -> Counter[str]:
    """Names that a list of columns follows, and which therefore only look like calls."""
    names: Counter[str] = Counter()
    for node in nodes:
        if node.key == "schema" and node.this and node.expressions:
            names[node.this.name] += 1
        elif node.key == "tablealias" and node.columns:
            names[node.name] += 1
        elif node.key == "index" and node.args.get("table"):
            names[node.args["table"].name] += 1
    return names


def _calls(statement: Statement, declared: Counter[str]) -> list[Effect]:
    """An effect for each function that is not known to be pure."""
    called = []
    words = ["", "", *(token.text for token in statement)]
    for owner, before, word, after in zip(words, words[1:], words[2:], words[3:], strict=False):
        if after != "(" or not re.match(r'[^\W0-9]|"', word):
            continue
        name = word.strip('"')
        built_in = (before != "." or owner == "PG_CATALOG") and (word in PURE or word in SYNTAX)
        if built_in or (words[2] == "CREATE" and before in ("KEY", "INDEX", "USING")):
            continue
        if declared[name]:
            declared[name] -= 1
        else:
            called.append(f"{owner}.{name}" if before == "." else name)
    return [
        Effect(f"{label(name.lower())}()", Harm.DESTROYS, known=False)
        for name in list(dict.fromkeys(called))[:MAX_STATEMENTS]
    ]


def _files(statement: Statement) -> tuple[str, ...]:
    """DuckDB reads a file that is named in place of a table."""
    pairs = pairwise(statement)
    named = (b.value for a, b in pairs if a.text in ("FROM", "JOIN") and b.text[0] in "'\"")
    return tuple(path for path in named if re.search(r"[/.]", path))

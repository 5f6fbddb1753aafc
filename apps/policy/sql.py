"""What SQL statements do, read from their text alone and for any dialect."""

import hashlib
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple
from urllib.parse import quote

from apps.policy.effects import Effect, Harm

MAX_CHARACTERS = 100_000
MAX_STATEMENTS = 200
MAX_TOKENS = 20_000
MAX_DEPTH = 20

_UNPARSABLE = Effect("?", Harm.DESTROYS, known=False, breach="unparsable")


def _words(text: str) -> frozenset[str]:
    return frozenset(text.upper().split())


_PURE = _words(
    """count sum avg min max total median mode stddev stddev_pop stddev_samp variance var_pop
    var_samp corr percentile_cont percentile_disc bool_and bool_or every any_value array_agg
    string_agg group_concat listagg grouping row_number rank dense_rank percent_rank cume_dist ntile
    lag lead first_value last_value nth_value coalesce nullif ifnull isnull nvl if iif greatest
    least cast try_cast convert typeof abs ceil ceiling floor round trunc mod power pow sqrt exp ln
    log log10 sign pi random rand lower upper initcap length len char_length octet_length trim ltrim
    rtrim btrim substr substring left right concat concat_ws replace reverse lpad rpad position
    strpos instr locate charindex split_part starts_with format printf ascii chr hex encode decode
    md5 sha1 sha256 regexp_replace regexp_match regexp_matches regexp_like now date time datetime
    timestamp current_timestamp current_date curdate getdate strftime julianday unixepoch extract
    date_trunc date_part date_format date_add date_sub dateadd datediff datepart timestampdiff age
    year month day hour minute week to_char to_date to_timestamp to_number from_unixtime
    unix_timestamp json json_extract json_value json_object json_array json_agg jsonb_agg to_json
    to_jsonb row_to_json json_build_object jsonb_build_object json_each jsonb_each jsonb_set
    json_array_length jsonb_array_length json_array_elements jsonb_array_elements array_length
    cardinality array_to_string string_to_array unnest generate_series to_tsvector to_tsquery
    plainto_tsquery ts_rank gen_random_uuid uuid version database current_database current_schema
    pg_size_pretty pg_relation_size pg_total_relation_size pg_database_size pg_typeof
    pragma_table_info"""
)
# Keywords and types that a parenthesis may follow.
_SYNTAX = _words(
    """select from join on using where and or not in exists any all some as values over filter group
    by having when then else case between like ilike is distinct union intersect except limit offset
    top lateral array row rollup cube sets set conflict returning key unique check default identity
    include materialized char varchar nvarchar varchar2 character varying decimal numeric number
    int integer bigint smallint tinyint float double binary varbinary bit enum timestamptz"""
)
# SQL Server needs no semicolon, so to it `SELECT 1 DELETE FROM t` is two statements.
_NO_ALIAS = _words(
    """insert update delete merge drop truncate alter create grant revoke deny exec execute shutdown
    kill commit rollback begin checkpoint reconfigure revert setuser dbcc backup restore waitfor"""
)
_QUERIES = _words("select with values insert update delete merge replace from (")
_SCHEMA_CHANGES = _words("create drop alter truncate")
_OTHERS = _words(
    """grant revoke deny begin start commit end rollback savepoint release set reset use lock unlock
    vacuum analyze reindex cluster refresh comment rename optimize repair flush kill shutdown attach
    detach copy load install import export call do exec execute prepare deallocate declare fetch
    close listen notify discard checkpoint backup restore upsert pragma"""
)
_OBJECTS = _words(
    """table view index schema database sequence function procedure trigger type role user extension
    policy rule event server system"""
)
_PLAIN_OBJECTS = _words("table view index schema database sequence")
_REACHES_OUT = _words("external foreign virtual")
_PRAGMA_QUERIES = _words(
    """table_info table_xinfo table_list index_list index_info index_xinfo foreign_key_list
    foreign_key_check database_list integrity_check quick_check compile_options"""
)
_PRAGMA_SETTINGS = _words("user_version journal_mode foreign_keys page_count page_size encoding")


class _Unparsable(Exception):
    pass


def analyse(text: str) -> list[Effect]:
    """One effect for each statement, and for each write nested in one. Never raises."""
    if len(text) > MAX_CHARACTERS or re.search("[\0\ud800-\udfff]", text):
        return [_UNPARSABLE]
    try:
        statements = _statements(text)
        return [effect for statement in statements for effect in _effects(statement)]
    except Exception:  # Also a tree of a shape that sqlglot builds only for invalid input.
        return [_UNPARSABLE]


# Dialects disagree on where strings and comments end, so the text is split once for each.


class _Token(NamedTuple):
    # Spelt so that every dialect reads it alike: a keyword in upper case, a string emptied.
    text: str
    # A string's or a name's own text.
    value: str = ""


_Statement = tuple[_Token, ...]


def _quoted(mark: str, *, backslash: bool = False) -> str:
    if backslash:
        return rf"{mark}(?:[^{mark}\\]|\\.|{mark}{mark})*+{mark}"
    return rf"{mark}(?:[^{mark}]|{mark}{mark})*+{mark}"


_PLAIN, _ESCAPED = _quoted("'"), _quoted("'", backslash=True)
_NAME, _ESCAPED_NAME, _TICKED = _quoted('"'), _quoted('"', backslash=True), _quoted("`")
_DOLLARS = r"\$(?P<tag>(?:[A-Za-z_\x80-\U0010ffff][\w\x80-\U0010ffff]*+)?)\$.*?(?:\$(?P=tag)\$|\Z)"
_TRIPLE = r"'''(?:\\.|[^\\])*?(?:'''|\Z)|\"\"\"(?:\\.|[^\\])*?(?:\"\"\"|\Z)"
_ORACLE = r"[nN]?[qQ]'(?:\[.*?(?:\]'|\Z)|\(.*?(?:\)'|\Z)|\{.*?(?:\}'|\Z)|<.*?(?:>'|\Z)"
_ORACLE += r"|(?P<mark>.).*?(?:(?P=mark)'|\Z))"
_TO_LF, _TO_CR = r"[^\n]*+", r"[^\r\n]*+"
_MYSQL_COMMENT = rf"(?:#|--(?=[\x00-\x20\x7f]|\Z)){_TO_LF}"
# Strings, quoted names, line comments, and whether block comments nest.
_DIALECTS = {
    "PostgreSQL": (f"[eE]{_ESCAPED}|{_PLAIN}|{_DOLLARS}", _NAME, f"--{_TO_CR}", True),
    "PostgreSQL, old strings": (f"[eE]?{_ESCAPED}|{_DOLLARS}", _NAME, f"--{_TO_CR}", True),
    "MySQL": (_ESCAPED, f"{_ESCAPED_NAME}|{_TICKED}", _MYSQL_COMMENT, False),
    "MySQL, ANSI quotes": (_ESCAPED, f"{_NAME}|{_TICKED}", _MYSQL_COMMENT, False),
    "MySQL, no escapes": (_PLAIN, f"{_NAME}|{_TICKED}", _MYSQL_COMMENT, False),
    "SQLite": (_PLAIN, rf"{_NAME}|{_TICKED}|\[[^\]]*+(?:\]|\Z)", f"--{_TO_LF}", False),
    "SQL Server": (_PLAIN, rf"{_NAME}|\[(?:[^\]]|\]\])*+(?:\]|\Z)", f"--{_TO_CR}", True),
    "Oracle": (f"{_ORACLE}|{_PLAIN}", _NAME, f"--{_TO_LF}", False),
    "Snowflake": (rf"{_ESCAPED}|\$\$.*?(?:\$\$|\Z)", _NAME, f"(?:--|//){_TO_CR}", False),
    "BigQuery": (
        f"{_TRIPLE}|{_ESCAPED}",
        f"{_ESCAPED_NAME}|{_quoted('`', backslash=True)}",
        f"(?:--|#){_TO_CR}",
        False,
    ),
}
_DISPUTED = re.compile(r"""[\\#$`[\r]|/[*/]|--\S|'''|\"\"\"|[qQ]'""")
_COMMENT_MARK = re.compile(r"/\*|\*/")


@cache
def _lexer(dialect: str) -> re.Pattern[str]:
    string, name, comment, _ = _DIALECTS[dialect]
    return re.compile(
        rf"(?P<blank>[ \t\r\n\f]++|{comment})|(?P<block>/\*)"
        rf"|(?P<string>{string}|[nNxXbB](?='))|(?P<name>{name})"
        r"|(?P<placeholder>%s\b|%\(\w++\)s|\?[0-9]*+|\$[0-9]++|(?<![:\w\]]):\w++)"
        r"|(?P<number>0x[0-9a-fA-F]++|[0-9]++(?:\.[0-9]*+)?+(?:[eE][-+]?[0-9]++)?+)"
        r"|(?P<word>@{0,2}[^\W0-9][\w$]*+)|(?P<unclosed>['\"])"
        r"|(?P<symbol>->>?|#>>?|::|:=|<=>|[<>!]=|<>|\|\||&&|@>|<@|@@|!?~\*?|=>|<<|>>|[!-~])",
        re.DOTALL,
    )


def _statements(text: str) -> list[_Statement]:
    """Every statement that some dialect would find."""
    found: list[_Statement] = []
    valid = False
    for dialect in _DIALECTS if _DISPUTED.search(text) else ["PostgreSQL"]:
        statements, complete = _split(text, dialect)
        valid |= complete
        before = {_spelling(statement) for statement in found}
        found += [statement for statement in statements if _spelling(statement) not in before]
        if len(found) > MAX_STATEMENTS or sum(map(len, found)) > MAX_TOKENS:
            raise _Unparsable
    if not valid:
        raise _Unparsable
    return found


def _split(text: str, dialect: str) -> tuple[list[_Statement], bool]:
    """Statements, and whether that is all: one with an open quote or parenthesis cannot run."""
    statements: list[list[_Token]] = [[]]
    for count, token in enumerate(_tokens(text, dialect)):
        if count > MAX_TOKENS:
            raise _Unparsable
        if token.text == ";":
            statements.append([])
        else:
            statements[-1].append(token)
    runnable = [tuple(tokens) for tokens in statements if tokens and _closed(tokens)]
    return runnable, len(runnable) == sum(map(bool, statements))


def _closed(tokens: list[_Token]) -> bool:
    depth = 0
    for token in tokens:
        depth += {"(": 1, ")": -1}.get(token.text, 0)
        if depth > MAX_DEPTH:
            raise _Unparsable
        if token.text in ("'", "`", "\\"):
            return False
    return depth == 0


def _tokens(text: str, dialect: str) -> Iterator[_Token]:
    lexer, at = _lexer(dialect), 0
    while at < len(text):
        if not (found := lexer.match(text, at)):
            raise _Unparsable
        at, written = found.end(), found[0]
        match found.lastgroup:
            case "block":
                at = _comment_end(text, at, nests=_DIALECTS[dialect][3])
            case "string" if len(written) > 1:
                yield _Token("'%'" if written.strip("'%") == "" else "'s'", written.strip("'"))
            case "name":
                yield _Token(f'"{_label(written[1:-1])}"', written[1:-1])
            case "placeholder" | "number":
                # To SQL Server, `1edelete` is a number and a keyword.
                if text[at : at + 1].isalpha():
                    raise _Unparsable
                yield _Token(written if found.lastgroup == "number" else "?")
            case "word":
                yield _Token(written.upper() if written.isascii() else written, written)
            case "symbol":
                yield _Token(written)
            case "unclosed":
                yield _Token("'")
                return


def _comment_end(text: str, at: int, *, nests: bool) -> int:
    # MySQL and MariaDB run what such a comment holds.
    if text.startswith(("!", "M!"), at):
        raise _Unparsable
    if not nests:
        end = text.find("*/", at)
        return end + 2 if end >= 0 else len(text)
    depth = 1
    for mark in _COMMENT_MARK.finditer(text, at):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    return len(text)


def _spelling(statement: Iterable[_Token]) -> str:
    return " ".join(token.text for token in statement)


# What one statement does.


def _effects(statement: _Statement) -> list[Effect]:
    words = [token.text for token in statement]
    verb = words[0]
    if verb in ("EXPLAIN", "DESCRIBE", "DESC"):
        return _explain(statement)
    if verb == "SHOW" and not _NO_ALIAS.intersection(words[2:]):
        return [Effect("SHOW", Harm.READS), *_calls(statement, Counter())]
    if verb == "PRAGMA":
        return [_pragma(words)]
    if verb in _OTHERS or {"OUTFILE", "DUMPFILE"}.intersection(words):
        return [_other(statement)]
    if verb not in _QUERIES | _SCHEMA_CHANGES:
        raise _Unparsable
    if verb == "REPLACE":
        statement = (_Token("INSERT"), _Token("OR"), *statement)
    tree = _parse(statement)
    if tree is None or (verb == "CREATE" and _object(words) not in _PLAIN_OBJECTS):
        if verb not in _SCHEMA_CHANGES:
            raise _Unparsable
        return [_other(statement)]

    nodes = list(tree.walk())
    for node in nodes:
        alias = node.this if node.key == "tablealias" else node.args.get("alias")
        if getattr(alias, "key", "") == "identifier" and alias.sql() in _NO_ALIAS:
            raise _Unparsable
    effects = [effect for node in nodes if (effect := _write(node, words))]
    if not effects:
        if tree.key not in ("select", "union", "intersect", "except", "subquery", "values"):
            raise _Unparsable
        effects = [Effect("SELECT", Harm.READS)]
    effects[0] = replace(effects[0], reads=_files(statement))
    return effects + _calls(statement, _declared(nodes))


def _parse(statement: _Statement) -> Any:
    text = _spelling(statement)
    for name in ("postgres", "mysql", "sqlite", "tsql"):
        dialect, parser_class = _grammar(name)
        parser = parser_class(dialect=dialect)
        parser.steps_left = 10 * len(statement) + 100
        try:
            trees = parser.parse(dialect.tokenize(text), text)
        except _Unparsable:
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
            raise _Unparsable
        base._advance(parser, times)

    return dialect, type("BoundedParser", (base,), {"_advance": advance})


def _explain(statement: _Statement) -> list[Effect]:
    words = [token.text for token in statement]
    starts = (_QUERIES | _SCHEMA_CHANGES | _OTHERS | _NO_ALIAS) - {"(", "ANALYZE"}
    start = next((n for n, word in enumerate(words) if word in starts), len(words))
    runs = any(token.value.upper() in ("ANALYZE", "ANALYSE") for token in statement[:start])
    while words[start - 1] == "(":
        start -= 1
    inner = _effects(statement[start:]) if statement[start:] else []
    if runs and any(effect.harm for effect in inner):
        return inner
    # Planning can call a function, and SQLite applies a PRAGMA as it reads it.
    return [Effect("EXPLAIN", Harm.READS), *(effect for effect in inner if not effect.known)]


def _pragma(words: list[str]) -> Effect:
    name, *rest = (words[3:] if words[2:3] == ["."] else words[1:]) or ["?"]
    asks = name in _PRAGMA_QUERIES and (not rest or (len(rest) == 3 and rest[0] == "("))
    if asks or (name in _PRAGMA_SETTINGS and not rest):
        return Effect("PRAGMA", Harm.READS)
    return Effect(f"PRAGMA {_label(name.lower())}", Harm.DESTROYS, known=False)


def _other(statement: _Statement) -> Effect:
    """A statement that is named by its first words and not looked into."""
    words = [token.text for token in statement]
    name = [words[0]]
    if {"OUTFILE", "DUMPFILE"}.intersection(words):
        name = ["SELECT INTO OUTFILE"]
    elif words[0] in _SCHEMA_CHANGES:
        name += ["OR REPLACE"] * (words[1:3] == ["OR", "REPLACE"]) + [_object(words) or "?"]
    elif words[0] in ("CALL", "EXEC", "EXECUTE"):
        called = re.match(r"[^ ]+(?: \. [^ ]+)*", " ".join(words[1:8]))
        name += [_label(called[0].replace(" ", "").lower())] if called else []
    elif words[0] == "COPY":
        name += [word for word in ("FROM", "TO", "PROGRAM") if word in words]
    later = _NO_ALIAS.intersection(words[1:]) if words[0] not in ("GRANT", "REVOKE") else ()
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
    return next((word for word in words[1:6] if word in _OBJECTS), "")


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
            if _REACHES_OUT.intersection(words[:2]) or any(map(_stores_elsewhere, node.walk())):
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
        ".".join(_label(p.name if p.args.get("quoted") else p.name.lower()) for p in t.parts)
        for part in parts
        if part
        for t in part.walk(prune=lambda inner: inner.key in ("columndef", "foreignkey"))
        if t.key == "table"
    }
    return f"{verb} {_short(','.join(sorted(names)) or '?', 100)}"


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


def _calls(statement: _Statement, declared: Counter[str]) -> list[Effect]:
    """An effect for each function that is not known to be pure."""
    called = []
    words = ["", "", *(token.text for token in statement)]
    for owner, before, word, after in zip(words, words[1:], words[2:], words[3:], strict=False):
        if after != "(" or not re.match(r'[^\W0-9]|"', word):
            continue
        name = word.strip('"')
        built_in = (before != "." or owner == "PG_CATALOG") and (word in _PURE or word in _SYNTAX)
        if built_in or (words[2] == "CREATE" and before in ("KEY", "INDEX", "USING")):
            continue
        if declared[name]:
            declared[name] -= 1
        else:
            called.append(f"{owner}.{name}" if before == "." else name)
    return [
        Effect(f"{_label(name.lower())}()", Harm.DESTROYS, known=False)
        for name in list(dict.fromkeys(called))[:MAX_STATEMENTS]
    ]


def _files(statement: _Statement) -> tuple[str, ...]:
    """DuckDB reads a file that is named in place of a table."""
    pairs = pairwise(statement)
    named = (b.value for a, b in pairs if a.text in ("FROM", "JOIN") and b.text[0] in "'\"")
    return tuple(path for path in named if re.search(r"[/.]", path))


def _label(name: str) -> str:
    """A name as part of a class. Encoded, so that it cannot pass for two or for a joiner."""
    return _short(quote(name, safe="%"), 64)


def _short(name: str, length: int) -> str:
    if len(name) <= length:
        return name
    return f"{name[: length - 17]}~{hashlib.sha256(name.encode()).hexdigest()[:16]}"

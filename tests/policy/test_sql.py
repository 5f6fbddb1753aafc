import logging
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.policy.effects import Effect, Harm
from apps.policy.sql import analyse

UNPARSABLE = [Effect("?", Harm.DESTROYS, known=False, breach="unparsable")]
quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)


def worst(text):
    return max(effect.harm for effect in analyse(text))


def classes(text):
    return [effect.name for effect in analyse(text)]


@pytest.mark.parametrize(
    "text",
    [
        "select count(*), max(o.total) from orders o join users u on (u.id = o.user_id);",
        "WITH t(n) AS (SELECT 1) SELECT * FROM t WHERE n IN (1, 2) UNION (SELECT 2)",
        "SELECT * FROM t WHERE a = ? AND b = :b AND c = %s AND d = %(d)s AND e = $1 AND f = @f",
        "SELECT 'a; DROP TABLE t', 'it''s' -- ; DROP TABLE t",
        r"SELECT * FROM t WHERE a LIKE 'x\_%' ESCAPE '\'",
        "SELECT `a` FROM `b` /* note */ LIMIT 1, 2",
        "SELECT TOP 5 [a b] FROM t",
        "SELECT data->>'a', b::varchar(3), tags[1] FROM t WHERE c > now() - interval '1 day'",
        "SELECT lower(data #>> '{a}') FROM t",
        "SELECT rank() OVER (PARTITION BY a ORDER BY b), count(*) FILTER (WHERE c) FROM t",
        'SELECT "delete", t.update FROM t',
        "SHOW CREATE TABLE orders",
        "DESCRIBE orders",
        "EXPLAIN DELETE FROM orders",
        "EXPLAIN QUERY PLAN SELECT 1",
        "EXPLAIN (ANALYZE, BUFFERS) SELECT * FROM orders",
        "PRAGMA table_info(orders)",
        "PRAGMA main.user_version",
    ],
)
def test_reads(text):
    assert worst(text) == Harm.READS


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("INSERT INTO Orders (a, b) VALUES (1, 'x'), (?, now())", "INSERT orders"),
        ("INSERT INTO shop.orders SELECT * FROM drafts", "INSERT shop.orders"),
        ('INSERT INTO "orders" ("a") VALUES (1) ON CONFLICT (a) DO NOTHING', "INSERT orders"),
        ("CREATE TABLE a (id serial PRIMARY KEY, b varchar(9) REFERENCES c(id))", "CREATE TABLE a"),
        ("CREATE UNIQUE INDEX i ON orders (a)", "CREATE INDEX orders"),
        ("CREATE VIEW v AS SELECT * FROM t", "CREATE VIEW v"),
        ("SELECT * INTO archive FROM orders", "SELECT INTO archive"),
    ],
)
def test_adds(text, name):
    assert analyse(text) == [Effect(name, Harm.ADDS)]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("UPDATE orders SET a = 1 WHERE id = 2", "UPDATE orders"),
        ("UPDATE a JOIN b ON a.i = b.i SET b.x = 1", "UPDATE a,b"),
        ("DELETE FROM orders WHERE id IN (SELECT id FROM old)", "DELETE orders"),
        ("WITH gone AS (DELETE FROM orders RETURNING *) SELECT * FROM gone", "DELETE orders"),
        ("WITH a AS (SELECT * FROM users) DELETE FROM a", "DELETE a,users"),
        ("MERGE INTO a USING b ON a.i = b.i WHEN MATCHED THEN UPDATE SET x = 1", "MERGE a"),
        ("INSERT INTO a VALUES (1) ON CONFLICT (i) DO UPDATE SET x = 1", "UPSERT a"),
        ("INSERT INTO a VALUES (1) ON DUPLICATE KEY UPDATE x = 1", "UPSERT a"),
        ("INSERT OR REPLACE INTO a VALUES (1)", "REPLACE a"),
        ("REPLACE INTO a VALUES (1)", "REPLACE a"),
        ("INSERT OVERWRITE TABLE a SELECT 1", "REPLACE a"),
        ("CREATE OR REPLACE VIEW v AS SELECT 1", "CREATE OR REPLACE VIEW v"),
        ("CREATE USER kim", "CREATE USER"),
        ("DROP TABLE orders", "DROP TABLE orders"),
        ("DROP TABLE IF EXISTS b, a CASCADE", "DROP TABLE a,b CASCADE"),
        ('DROP TABLE "a + b"', "DROP TABLE a%20%2B%20b"),
        ("TRUNCATE orders", "TRUNCATE orders"),
        ("ALTER TABLE orders ADD COLUMN a int", "ALTER TABLE orders"),
        ("ALTER TABLE orders DROP COLUMN a", "ALTER TABLE orders DROP"),
        ("GRANT DELETE ON orders TO kim", "GRANT"),
        ("EXPLAIN ANALYZE DELETE FROM orders", "DELETE orders"),
        ('EXPLAIN ("analyze") DELETE FROM orders', "DELETE orders"),
        ("COPY orders FROM '/tmp/a'", "COPY FROM"),
        ("SELECT * FROM t INTO OUTFILE '/tmp/a'", "SELECT INTO OUTFILE"),
        ("PRAGMA user_version = 3", "PRAGMA user_version"),
        ("PRAGMA journal_mode(off)", "PRAGMA journal_mode"),
        ("ATTACH 'a.db' AS a", "ATTACH"),
        ("CALL shop.purge(1)", "CALL shop.purge"),
    ],
)
def test_destroys(text, name):
    assert [(effect.name, effect.harm) for effect in analyse(text)] == [(name, Harm.DESTROYS)]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("SELECT pg_terminate_backend(1)", "pg_terminate_backend()"),
        ("SELECT * FROM dblink('a', 'b') AS t(a int)", "dblink()"),
        ("SELECT mine.lower(a) FROM t", "mine.lower()"),
        ('SELECT "setval" /**/ (1)', "setval()"),
        ("INSERT INTO purge (a) VALUES (purge())", "purge()"),
        ("SELECT NEXT VALUE FOR s", "nextval()"),
        ("EXPLAIN SELECT purge()", "purge()"),
        ("SHOW TABLES WHERE purge()", "purge()"),
    ],
)
def test_a_function_not_known_to_be_pure_may_do_anything(text, name):
    assert Effect(name, Harm.DESTROYS, known=False) in analyse(text)


@pytest.mark.parametrize(
    ("where", "wildcard"),
    [
        ("", True),
        ("WHERE 1 = 1", True),
        ("WHERE true", True),
        ("WHERE id = id", True),
        ("WHERE id = 3 OR ('a' = 'a')", True),
        ("WHERE name LIKE '%'", True),
        ("WHERE EXISTS (SELECT 1)", True),
        ("WHERE 1 = 1 AND id = ?", False),
        ("WHERE name LIKE 'a%'", False),
    ],
)
def test_every_row(where, wildcard):
    assert analyse(f"DELETE FROM t {where}")[0].wildcard is wildcard


@pytest.mark.parametrize(
    "text",
    [
        r"SELECT 'a\'; DROP TABLE t; -- '",
        r"SELECT 'a\''; DROP TABLE t; -- '",
        r"SELECT E'\'', '\'; DROP TABLE t; -- '",
        "SELECT 1 # '\n; DROP TABLE t; -- '",
        "SELECT 1 # 2; DROP TABLE t",
        "SELECT 1--1; DROP TABLE t",
        "SELECT 1 -- a\r; DROP TABLE t",
        "SELECT 1 /* /* */; DROP TABLE t; -- */",
        "SELECT 1 /* /* */ ' */; DROP TABLE t; -- '",
        "SELECT $a$'$a$; DROP TABLE t; -- '",
        "SELECT $$; DROP TABLE t; -- $$",
        "SELECT [']; DROP TABLE t; -- ']",
        "SELECT `'`; DROP TABLE t; -- '",
        "SELECT q'[']'; DROP TABLE t; -- '",
        "SELECT 1 /*! ; DROP TABLE t */",
        "SELECT 1 DELETE FROM t",
        "SELECT 1edelete FROM t",
        "SELECT 1 SHUTDOWN",
        "EXPLAIN PRAGMA foreign_keys = 0",
    ],
)
def test_the_worst_dialect_counts(text):
    assert worst(text) == Harm.DESTROYS


@pytest.mark.parametrize(
    "text",
    [
        "not sql",
        "SELECT 'open",
        "SELECT (1",
        "SELECT FROM WHERE",
        "SELECT 1\0",
        "SELECT 1\n\\! ls",
        pytest.param("SELECT 1" + " " * 100_000, id="long"),
        pytest.param("SELECT " + "(" * 50 + "1" + ")" * 50, id="deep"),
        pytest.param("SELECT " + "struct(" * 19 + "1" + ")" * 19, id="backtracking"),
        pytest.param("SELECT 1;" * 201, id="many"),
    ],
)
def test_unparsable(text):
    assert analyse(text) == UNPARSABLE


def test_statements_keep_their_order():
    assert classes("SELECT 1; DELETE FROM a; SELECT 1") == ["SELECT", "DELETE a", "SELECT"]
    assert classes(" ; -- nothing") == []


def test_files_and_programs():
    assert analyse("SELECT * FROM '/etc/shadow'")[0].reads == ("/etc/shadow",)
    assert analyse("COPY t TO PROGRAM 'sh'")[0].breach == "hidden_command"


def test_statements_stay_out_of_the_log(caplog):
    with caplog.at_level(logging.DEBUG):
        assert worst("ALTER USER kim PASSWORD 'hunter2'") == Harm.DESTROYS
    assert not caplog.records


PIECES = ["SELECT", "DELETE", "FROM", "t", "1", "EXPLAIN", "WITH", *"'\"`\\;()[]#,\n", "/*", "$$"]


@quick
@given(st.text() | st.lists(st.sampled_from(PIECES)).map(" ".join))
def test_any_text_gets_an_answer(text):
    for effect in analyse(text):
        assert " + " not in effect.name
        assert effect.known or effect.harm == Harm.DESTROYS


@quick
@given(st.lists(st.sampled_from(PIECES), max_size=6).map(" ".join))
def test_nothing_after_a_harmful_statement_makes_it_milder(rest):
    assert worst(f"SELECT 1; DROP TABLE t; {rest}") == Harm.DESTROYS


@pytest.mark.parametrize("mark", ["@a", ":a", "$a", "@a::b", "#a"])
def test_a_quote_inside_sqlites_placeholder_hides_no_statement(mark):
    text = f"SELECT {mark}(');DELETE FROM t;--')"
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(f"CREATE TABLE t (a); INSERT INTO t VALUES (1); {text}")
        assert database.execute("SELECT * FROM t").fetchall() == []
    assert any(effect.harm == Harm.DESTROYS for effect in analyse(text))


def test_a_cast_is_no_such_placeholder():
    assert [effect.name for effect in analyse("SELECT a::numeric(10, 2), @b FROM t")] == ["SELECT"]

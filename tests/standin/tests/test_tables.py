"""Names, columns and the statements that change rows."""

import json

import pytest

from standin import SqlError, Timestamp


def refused(standin, sql, code):
    with pytest.raises(SqlError, match=code):
        standin.sql(sql)


def test_quoted_names_keep_their_case_unless_the_account_says_otherwise(standin):
    standin.sql("""CREATE TABLE "t" (a INT, "a" INT); INSERT INTO "t" VALUES (1, 2)""")
    assert standin.rows('"t"') == [{"A": 1, "a": 2}]
    refused(standin, "SELECT * FROM t", "002003")
    standin.sql("ALTER ACCOUNT SET QUOTED_IDENTIFIERS_IGNORE_CASE = TRUE")
    refused(standin, 'SELECT * FROM "t"', "002003")


def test_columns_fill_themselves_and_are_shown(standin):
    standin.sql(
        "CREATE TABLE t (id INT IDENTITY(5, 2), n NUMBER(5,1) NOT NULL, d VARCHAR(3) DEFAULT 'web',"
        " twice INT AS (n * 2)) CLUSTER BY (id) COMMENT = 'ours'; INSERT INTO t (n) VALUES (1), (2)"
    )
    assert standin.sql("SELECT * FROM t") == [(5, 1, "web", 2), (7, 2, "web", 4)]
    assert standin.sql("SHOW TABLES LIKE 't'")[0][5:7] == ("ours", "LINEAR(id)")
    shown = standin.sql("SHOW COLUMNS IN TABLE t")
    assert json.loads(shown[1][3]) == {
        "type": "FIXED",
        "precision": 5,
        "scale": 1,
        "nullable": False,
    }
    assert (shown[2][5], shown[3][6]) == ("'web'", "VIRTUAL_COLUMN")
    lengths = "SELECT MAX(character_maximum_length) FROM information_schema.columns"
    assert standin.sql(lengths) == [(3,)]


@pytest.mark.parametrize(
    ("sql", "code"),
    [
        ("INSERT INTO t (id) VALUES (1), (NULL)", "100072"),
        ("INSERT INTO t (id, s) VALUES (1, 'åä'), (2, 'abc')", "100078"),
        ("INSERT INTO t (id, v) SELECT 1, '{}'", "002023"),
        ("INSERT INTO t (id, v) VALUES (1, PARSE_JSON('1'))", "002014"),
        ('ALTER TABLE t ADD COLUMN x INT, "LOCALTIME" INT', "001003"),
        ("ALTER TABLE t ALTER COLUMN id SET DATA TYPE NUMBER(38,2)", "002108"),
        ("ALTER TABLE t ALTER COLUMN s SET DATA TYPE VARCHAR(1)", "002108"),
        ("CREATE TABLE u (a INT) SPEED = 11", "001008"),
    ],
)
def test_a_refused_statement_changes_nothing(standin, sql, code):
    standin.sql("CREATE TABLE t (id INT NOT NULL, s VARCHAR(2), v VARIANT)")
    refused(standin, sql, code)
    assert (standin.rows("t"), list(standin.columns("t"))) == ([], ["ID", "S", "V"])


def test_columns_change_under_their_rows(standin):
    standin.sql(
        "CREATE TABLE t (a INT, b VARCHAR(1)) AS SELECT 1, 'x';"
        "ALTER TABLE t ADD COLUMN IF NOT EXISTS a INT, IF NOT EXISTS c DATE;"
        "ALTER TABLE t ALTER COLUMN b SET DATA TYPE VARCHAR(2); ALTER TABLE t RENAME COLUMN b TO d;"
        "ALTER TABLE t DROP COLUMN a; INSERT INTO t (d) VALUES ('yz')"
    )
    assert standin.rows("t") == [{"D": "x", "C": None}, {"D": "yz", "C": None}]


def test_error_logging_diverts_rows_until_the_session_opts_out(standin):
    standin.sql("CREATE TABLE t (s VARCHAR(1) NOT NULL) ERROR_LOGGING = TRUE")
    insert = "INSERT INTO t VALUES ('a'), ('bc'), (NULL)"
    assert standin.sql(insert) == [(1,)]
    refused(standin, f"ALTER SESSION SET OPT_OUT_ERROR_LOGGING = TRUE; {insert}", "100078")


def test_flatten_gives_a_row_for_each_element(standin):
    source = "TABLE(FLATTEN(INPUT => PARSE_JSON('[{\"a\": 1}, {}]')))"
    assert standin.sql(f"SELECT index, value:a::INT FROM {source}") == [(0, 1), (1, None)]


def test_merge_takes_the_first_clause_that_fits(standin):
    standin.sql("CREATE TABLE t (k INT, v TEXT); INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c')")
    counts = standin.sql(
        "MERGE INTO t USING (SELECT $1 k, MAX_BY($2, $3) v FROM"
        " (VALUES (1, 'x', 1), (1, NULL, 2), (2, 'y', 1), (4, 'z', 1)) GROUP BY k) s ON t.k = s.k"
        " WHEN MATCHED AND s.v IS NULL THEN DELETE WHEN MATCHED THEN UPDATE SET v = t.v || s.v"
        " WHEN NOT MATCHED THEN INSERT (k, v) VALUES (k, v)"
    )
    assert counts == [(1, 1, 1)]
    assert standin.sql("SELECT * FROM t ORDER BY 1") == [(2, "by"), (3, "c"), (4, "z")]


def test_merge_refuses_two_updates_of_a_row_but_inserts_a_key_twice(standin):
    merge = (
        "MERGE INTO t USING (SELECT 1 k UNION ALL SELECT 1) s ON t.k = s.k"
        " WHEN MATCHED THEN UPDATE SET k = 2 WHEN NOT MATCHED THEN INSERT VALUES (s.k)"
    )
    assert standin.sql(f"CREATE TABLE t (k INT); {merge}") == [(2, 0)]
    refused(standin, merge, "100090")


def test_update_and_delete_join_other_rows(standin):
    standin.sql(
        "CREATE TABLE t (k INT, v INT); INSERT INTO t VALUES (1, 0), (2, 0), (3, 0);"
        "UPDATE t SET v = s.v FROM (SELECT 1 k, 9 v) s WHERE t.k = s.k;"
        "DELETE FROM t USING (SELECT 2 k) s WHERE t.k = s.k"
    )
    assert standin.sql("SELECT * FROM t ORDER BY k DESC") == [(3, 0), (1, 9)]


def test_one_instant_is_one_key_whatever_its_offset(standin):
    standin.sql(
        "CREATE TABLE t (k TIMESTAMP_TZ, n INT);"
        "INSERT INTO t VALUES ('1970-01-01 01:00+01:00', 1), ('1970-01-01 00:00Z', 2)"
    )
    latest = "SELECT k FROM t QUALIFY ROW_NUMBER() OVER (PARTITION BY k ORDER BY n DESC) = 1"
    assert standin.sql(latest) == [(Timestamp(0, 0),)]
    assert [(k.nanos, n) for k, n in standin.sql("SELECT k, SUM(n) FROM t GROUP BY k")] == [(0, 3)]

"""perfetto_batch."""

import pytest
from shell import error, quote, rows, run
from traces.chrome_json import complete, document

COUNT = "'SELECT count(*) AS n FROM slice'"


@pytest.fixture
def fleet(tmp_path):
    """Makes the statement for a batch over traces 1 to 12, each with that many slices."""
    for number in range(1, 13):
        slices = [complete(f"s{i}", i, 1) for i in range(number)]
        (tmp_path / f"{number:02}.json").write_bytes(document(*slices))

    def create(script=COUNT, source=quote(tmp_path / "*.json")):
        return f"CREATE VIRTUAL TABLE temp.fleet USING perfetto_batch({source}, {script});\n"

    return create


@pytest.mark.parametrize("threads", [1, 5])
def test_rows_come_in_the_order_of_the_paths(fleet, tmp_path, threads):
    setup = f"SELECT perfetto_setting('batch_threads', {threads});" + fleet()
    assert rows("SELECT * FROM fleet", setup) == [
        (f"{tmp_path}/{number:02}.json", number) for number in range(1, 13)
    ]


@pytest.mark.parametrize("form", ["'SELECT path FROM files'", "(SELECT path, 1 FROM files)"])
def test_paths_from_a_query(fleet, tmp_path, form):
    files = f"""CREATE TABLE files(path);
        INSERT INTO files VALUES ('{tmp_path}/03.json'), (NULL), ('{tmp_path}/01.json');"""
    assert rows("SELECT n FROM fleet", files + fleet(source=form)) == [(3,), (1,)]


def test_each_trace_has_the_script_to_itself(fleet, tmp_path):
    (tmp_path / "team").mkdir()
    (tmp_path / "team/m.sql").write_text("CREATE PERFETTO TABLE ours AS SELECT name FROM slice")
    (tmp_path / "script.sql").write_text(
        """INCLUDE PERFETTO MODULE team.m;
           CREATE TABLE IF NOT EXISTS seen(name); INSERT INTO seen SELECT * FROM ours;
           SELECT count(*) AS trace, iif(count(*) > 1, "many", 0.5) AS kind FROM seen"""
    )
    setup = f"SELECT perfetto_add_modules('{tmp_path}/team');"
    setup += fleet(f"readfile('{tmp_path}/script.sql')")
    assert rows('SELECT "trace:1", kind FROM fleet LIMIT 2', setup) == [(1, 0.5), (2, "many")]


@pytest.mark.parametrize(
    "change",
    [
        "CREATE PERFETTO FUNCTION f() RETURNS LONG AS SELECT 1",
        "CREATE PERFETTO TABLE t AS SELECT * FROM slice; CREATE PERFETTO INDEX i ON t(ts)",
        "CREATE PERFETTO VIEW slice AS SELECT 1",
        "CREATE TABLE t(a); ALTER TABLE t RENAME TO u",
        "PRAGMA case_sensitive_like = ON",
        "BEGIN",
        "SELECT perfetto_setting(''locked'', TRUE)",
    ],
)
def test_a_worker_keeps_nothing_from_the_file_before(fleet, change):
    script = f"""'CREATE TABLE first AS SELECT count(*) AS n FROM slice WHERE name LIKE "S%";
        {change}; SELECT n FROM first'"""
    setup = "SELECT perfetto_setting('batch_threads', 1);" + fleet(script)
    assert rows("SELECT n FROM fleet", setup) == [(number,) for number in range(1, 13)]


def test_a_file_that_fails_costs_only_its_own_rows(fleet, tmp_path):
    (tmp_path / "01.json").write_bytes(b"")
    (tmp_path / "05.json").write_bytes(b"not a trace")
    assert rows("SELECT count(*), sum(n) FROM fleet", fleet()) == [(10, 72)]
    failures = rows("SELECT batch, substr(trace, -7), error FROM perfetto_batch_errors", fleet())
    assert [row[:2] for row in failures] == [("fleet", "01.json"), ("fleet", "05.json")]
    assert "empty" in failures[0][2] and "known format" in failures[1][2]


def test_the_rows_outlast_the_files_until_the_table_is_dropped(fleet, tmp_path):
    spoil = f"SELECT writefile('{tmp_path}/12.json', ''); PRAGMA writable_schema = RESET; VACUUM;"
    setup = fleet() + spoil + "CREATE VIEW largest AS SELECT max(n) FROM fleet;"
    assert rows("SELECT *, (SELECT max(n) FROM fleet) FROM largest", setup) == [(12, 12)]
    assert rows("SELECT max(n) FROM fleet", setup + "DROP TABLE fleet;" + fleet()) == [(11,)]


def test_errors(fleet):
    assert "no file matches '/absent/*'" in error(fleet(source="'/absent/*'"))
    assert "every file failed" in error(fleet("'SELECT nope'"))
    assert "write temp.fleet" in error(fleet().replace("temp.", ""))
    assert "two arguments" in error("CREATE VIRTUAL TABLE temp.t USING perfetto_batch('*');")
    assert "cannot start another" in error(fleet(quote(fleet())))


def test_a_database_that_names_the_module_runs_nothing(fleet, tmp_path):
    database = tmp_path / "untrusted.db"
    run(
        f""".dbconfig defensive off
        CREATE TABLE t(x); PRAGMA writable_schema = ON;
        INSERT INTO sqlite_schema
        VALUES ('table', 'fleet', 'fleet', 0, {quote(fleet().replace('temp.', ''))});""",
        database,
    )
    assert "no such table: fleet" in error("SELECT * FROM fleet;", database)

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


@pytest.mark.parametrize(
    "pattern, found",
    [
        ("runs", ["a/b/t.json", "a/t.json", "a/t.txt", "t.json", "x[1]/t.json"]),
        ("runs/**/*.json", ["a/b/t.json", "a/t.json", "t.json", "x[1]/t.json"]),
        ("**/**.txt", ["a/t.txt"]),
        ("run?/**/b/*", ["a/b/t.json"]),
        ("runs/x[1]/t.json", ["x[1]/t.json"]),
    ],
)
def test_folders_at_any_depth(fleet, tmp_path, pattern, found):
    for name in ["t.json", "a/t.json", "a/t.txt", "a/b/t.json", "x[1]/t.json", ".git/t.json"]:
        (tmp_path / "runs" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "runs" / name).write_bytes(document(complete("s", 1, 1)))
    (tmp_path / "runs/a/loop").symlink_to(tmp_path / "runs")
    done = run(
        fleet(source=quote(pattern)) + "SELECT substr(trace, 6) FROM fleet;", folder=tmp_path
    )
    assert done.stdout.splitlines() == found


def test_a_cut_file_is_listed_and_keeps_its_rows(fleet, tmp_path):
    whole = (tmp_path / "12.json").read_bytes()
    (tmp_path / "12.json").write_bytes(whole[: whole.index(b"s5")])
    select = "SELECT n, error, has_rows FROM perfetto_batch_errors JOIN fleet USING (trace)"
    assert rows(select, fleet()) == [
        (5, "it is cut short, so its rows are of only a part of it", 1)
    ]


def test_a_share_of_only_bad_files_gives_no_rows_and_the_errors(fleet, tmp_path):
    share = fleet(source=quote(f"VALUES ('{tmp_path}/absent')"))
    assert rows(
        "SELECT (SELECT count(n) FROM fleet), has_rows FROM perfetto_batch_errors", share
    ) == [(0, 0)]
    (tmp_path / "bad").write_text("not a trace")
    assert "every file failed" in error(fleet(source=quote(tmp_path / "bad")))


@pytest.mark.parametrize(
    "change, name",
    [
        ("BEGIN; DROP TABLE fleet; ROLLBACK;", "fleet"),
        ("ALTER TABLE fleet RENAME TO other;", "other"),
        ("BEGIN; ALTER TABLE fleet RENAME TO other; ROLLBACK;", "fleet"),
        ("SAVEPOINT s; DROP TABLE fleet; AGAIN ROLLBACK TO s; RELEASE s;", "fleet"),
    ],
)
def test_the_rows_and_errors_follow_the_table(fleet, tmp_path, change, name):
    (tmp_path / "01.json").write_bytes(b"")
    setup = (
        fleet()
        + change.replace("AGAIN", fleet("'SELECT 0 AS n'"))
        + "SELECT perfetto_exec('SELECT 1');"
    )
    select = f"SELECT sum(n), (SELECT group_concat(batch) FROM perfetto_batch_errors) FROM {name}"
    assert rows(select, setup) == [(77, name)]

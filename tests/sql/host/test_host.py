"""Living in someone's process: its functions, its stack, its children and its copies of schemas."""

import os

import pytest
from shell import (
    EXTENSION,
    error,
    execute,
    load,
    needs_posix,
    python,
    quote,
    rows,
    run,
    save,
    script,
)
from traces.chrome_json import complete, document
from traces.sample_android import launch

TRACE = document(complete("Draw", 10, 5))


def test_the_hosts_functions_stay_and_scripts_get_ours():
    assert (
        python(
            f"""
        db = sqlite3.connect(":memory:")
        db.create_function("regexp", 2, lambda pattern, text: 7)
        db.create_function("str_split", -1, lambda *any: "host")
        db.create_function("time_to_us", 1, lambda ns: "host")
        db.create_function("mine", 0, lambda: "host")
        db.enable_load_extension(True)
        db.load_extension({EXTENSION!r})
        calls = "'a' REGEXP 'a', regexp('A', 'a', 'i'), "
        calls += "str_split('x y', ' ', 1), time_to_us(5000), mine()"
        define = "CREATE PERFETTO FUNCTION mine() RETURNS LONG AS SELECT 3;"
        db.execute("SELECT perfetto_exec(?)", [define + "SELECT " + calls])
        print(*db.execute("SELECT " + calls), *db.execute("SELECT * FROM perfetto_result"))
        """
        )
        == ["(7, 1, 'host', 'host', 'host') (1, 1, 'y', 5, 3)"]
    )


@pytest.mark.parametrize(
    "condition, answer",
    [
        ("name REGEXP '(?i)^d'", 1),
        ("slice.name NOT REGEXP '(?i)^d'", 0),
        ("0 OR lower(name) || 'x' REGEXP '(?<=w)' || lower('X') AND 1", 1),
        ("NOT name REGEXP ('(?i)Z')", 1),
        ('CASE WHEN "Draw" REGEXP "(?i)D" THEN name END REGEXP "(?i)W"', 1),
        ("'a' REGEXP iif(id, 'b', '(?i)A') = 1", 1),
    ],
)
def test_a_scripts_regexp_operator_is_pcre_whatever_the_shell_has(condition, answer):
    view = f"CREATE PERFETTO VIEW v AS SELECT {condition} found FROM slice; SELECT found FROM v"
    assert script(TRACE, view) == [(answer,)]


@pytest.mark.parametrize(
    "change",
    [
        "CREATE TABLE trace.notes(x)",
        "CREATE VIEW trace.v AS SELECT 1",
        "DROP VIEW trace.trace_warnings",
        "ALTER TABLE trace.slice RENAME TO other",
    ],
)
def test_a_traces_schema_takes_no_change(change):
    listing = "SELECT count(*), max(name), sum(length(sql)) FROM trace.sqlite_schema;\n"
    work = f"""{listing}BEGIN; CREATE TABLE t AS SELECT 'kept';\n{change};\nCOMMIT;
               BEGIN IMMEDIATE;\n{change}; COMMIT;\n{listing}SELECT * FROM t;"""
    done = run(load(TRACE) + work, bail=False)
    _, before, after, kept = done.stdout.splitlines()
    assert (after, kept, done.stderr.count("readonly")) == (before, "kept", 2)


def test_a_traces_schema_cannot_be_copied(tmp_path):
    assert "perfetto_save" in error(f"{load(TRACE)} VACUUM trace INTO '{tmp_path}/a.db';")
    assert "denied" in error(f"{load(TRACE)}.backup trace {tmp_path}/b.db")
    assert not any(path.stat().st_size for path in tmp_path.iterdir())


def test_private_names_are_not_listed_but_can_be_read():
    names = run(load(TRACE) + ".tables").stdout.split()
    assert "trace.slice" in names and not [name for name in names if "._" in name]
    assert rows("SELECT count(*) FROM trace._thread_track_owners", load(TRACE)) == [(1,)]


@needs_posix
def test_a_path_may_start_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "t.json").write_bytes(TRACE)
    (tmp_path / "m.sql").write_text("CREATE PERFETTO TABLE mine AS SELECT name FROM slice")
    setup = """SELECT perfetto_load('~/t.json'), perfetto_add_modules('~');
        ATTACH 'file:~/t.json?vfs=perfetto' AS b;
        CREATE VIRTUAL TABLE temp.all_of USING perfetto_batch('~/*.json', 'SELECT * FROM mine');"""
    select = """SELECT m.name, b.mine.name, a.name, perfetto_setting('symbol_path', '~/a:~/b')
                FROM mine AS m, b.mine, all_of AS a"""
    assert rows(select, setup) == [("Draw", "Draw", "Draw", f"{tmp_path}/a:{tmp_path}/b")]


@pytest.mark.skipif(bool(os.environ.get("PERFETTO_EXT_PRELOAD")), reason="sanitizers take stack")
def test_a_small_stack_holds_the_library_and_ends_any_recursion():
    assert (
        python(
            f"""
        def work():
            db = connect()
            db.execute("SELECT perfetto_load(?)", [{str(save(launch()))!r}])
            db.executescript('''CREATE VIEW v AS SELECT * FROM interval_merge('v');
                CREATE TEMP VIEW w AS SELECT 1 AS ts, 1 AS dur;
                CREATE VIRTUAL TABLE temp.j USING SPAN_JOIN(w, slice);
                DROP VIEW w; CREATE TEMP VIEW w AS SELECT ts, dur FROM j;''')
            db.execute("SELECT perfetto_exec(?)", ['''
                CREATE PERFETTO FUNCTION f(x LONG) RETURNS LONG AS SELECT f($x + 1);
                CREATE PERFETTO FUNCTION g(x LONG) RETURNS TABLE(y LONG) AS SELECT y FROM g($x)'''])
            for source in ["v", "j", "(SELECT f(1))", "g(1)"]:
                try:
                    db.execute("SELECT * FROM " + source).fetchall()
                except sqlite3.Error as error:
                    print("calls nest" in str(error))
            tables = db.execute("SELECT name FROM perfetto_catalog WHERE kind IN ('table', 'view')")
            for name, in tables.fetchall()[::-1]:
                db.execute("SELECT count(*) FROM " + name)
            print("read")
        threading.stack_size(256 * 1024)
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
        """
        )
        == ["True"] * 4 + ["read"]
    )


@needs_posix
def test_a_child_forked_during_a_load_loads_the_same_file():
    """The load is held where it polls for an interrupt. Anywhere else it might be inside SQLite's
    allocator or a sanitizer's, whose locks the child would inherit."""
    path = save(document(*(complete(f"s{i}", i, 1) for i in range(50000))))
    assert (
        python(
            f"""
        import os, signal
        def loading():
            db = connect(check_same_thread=False)
            db.execute("SELECT perfetto_setting('load_threads', 1)")
            return db
        held, forked = threading.Event(), threading.Event()
        db = loading()
        db.set_trace_callback(lambda sql: sql.endswith("SELECT 1") and (held.set(), forked.wait()))
        threading.Thread(target=db.execute, args=[{load(path)!r}]).start()
        assert held.wait(120)
        if not os.fork():
            signal.alarm(120)
            db = loading()
            db.execute({load(path)!r})
            os._exit(db.execute("SELECT count(*) FROM slice").fetchone() != (50000,))
        forked.set()
        print(os.wait()[1])
        """
        )
        == ["0"]
    )


@pytest.mark.parametrize(
    "name, advice",
    [
        ("slices.with_contxt", "did you mean slices.with_context?"),
        ("android.startups", "did you mean android.startup.startups?"),
        ("wattson.estimates", "perfetto_modules lists them"),
        ("android.nothing", "perfetto_modules lists them"),
    ],
)
def test_only_a_close_module_is_suggested(name, advice):
    assert advice in error(execute(f"INCLUDE PERFETTO MODULE {name}"))


def test_a_databases_view_cannot_pass_a_query_for_a_table():
    merge = f"SELECT dur FROM interval_merge({quote('SELECT ts, dur FROM slice')})"
    assert rows(merge, load(TRACE)) == [(5000,)]
    assert rows("SELECT * FROM v", f"{load(TRACE)} CREATE TEMP VIEW v AS {merge};") == [(5000,)]
    assert "your own statement" in error(
        f"{load(TRACE)} CREATE VIEW v AS {merge};\nSELECT * FROM v;"
    )

"""Paths and globs, and what else differs between systems. It runs on every target of a release."""

import os
import time

import pytest
from command import failure, output
from shell import IS_WINDOWS, error, load, query, quote, rows, run, script
from traces.chrome_json import complete, document

TRACE = document(complete("Draw", 10, 5))
NAMES = "SELECT name FROM slice"
ODD = "Größe 追踪 🧵"
only_on_windows = pytest.mark.skipif(not IS_WINDOWS, reason="it is about Windows")


def put(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(TRACE)


def printed(statements, folder):
    done = run(statements, folder=folder)
    assert not done.stderr
    return done.stdout.splitlines()


def matches(pattern, folder):
    create = f"CREATE VIRTUAL TABLE temp.b USING perfetto_batch({quote(pattern)}, 'SELECT 1');"
    return printed(create + "SELECT trace FROM b;", folder)


def with_drive(path):
    """Wine shows the root of this machine as Z:."""
    return str(path) if os.name == "nt" else "Z:" + str(path).replace("/", "\\")


def test_every_use_of_a_path_takes_any_character(tmp_path):
    put(tmp_path, f"{ODD}/{ODD}.json")
    (tmp_path / ODD / "é.sql").write_text(f"CREATE PERFETTO TABLE mine AS {NAMES}")
    statements = f"""
        SELECT perfetto_setting('cache_dir', '{ODD} cache/in') IS NULL;
        SELECT perfetto_load('{ODD}/{ODD}.json'), perfetto_save('{ODD}.saved') > 0;
        SELECT perfetto_load('{ODD}.saved', 'saved'), perfetto_load('{ODD}', 'folder');
        SELECT perfetto_add_modules('{ODD}');
        SELECT (SELECT name FROM saved.mine), (SELECT name FROM folder.slice);
        SELECT name FROM perfetto_modules WHERE name GLOB '*é';
        SELECT name FROM folder.trace_file WHERE name GLOB '*.json';"""
    assert printed(statements, tmp_path)[-3:] == ["Draw|Draw", f"{ODD}.é", f"{ODD}.json"]
    assert (tmp_path / f"{ODD}.saved").exists() and (tmp_path / f"{ODD} cache/in").is_dir()
    assert matches("Gr??e*/*🧵.json" if IS_WINDOWS else "Gr*/*🧵.json", tmp_path) == [
        f"{ODD}/{ODD}.json"
    ]


def test_the_command_takes_any_character_and_changes_no_line_end(tmp_path):
    put(tmp_path, ODD)
    write = f"SELECT writefile('{tmp_path / ODD}.txt', char(10, 26, 10)) AS \"{ODD}\""
    assert output("query", tmp_path / ODD, write) == f'"{ODD}"\n3\n'
    assert (tmp_path / f"{ODD}.txt").read_bytes() == b"\n\x1a\n"
    assert output("query", "-", NAMES, stdin=TRACE.decode()) == '"name"\n"Draw"\n'


def test_the_prompt_works_with_or_without_libedit(monkeypatch):
    monkeypatch.setenv("PERFETTO_SQL_HISTORY", "")
    # libedit never frees the name of a function that it is given.
    monkeypatch.setenv("LSAN_OPTIONS", "detect_leaks=0")
    typed = ".format csv\nSELECT name\nFROM slice;\nSELECT nope;\nSELECT 6 * 7 AS n;\n"
    assert output("query", "-i", TRACE, "SELECT 1 AS n", stdin=typed).split() == (
        '"n" 1 "name" "Draw" "n" 42'.split()
    )


@pytest.mark.skipif(os.name == "nt", reason="Python cannot make such a path on every Windows")
def test_a_path_of_over_260_characters(tmp_path):
    folder = "/".join(["long" * 20] * 4)
    put(tmp_path, f"{folder}/t")
    statements = f"SELECT perfetto_load('{folder}/t'), perfetto_save('{folder}/saved') > 0;"
    assert printed(statements, tmp_path) == ["trace|1"]
    assert matches("**/s*", tmp_path) == [f"{folder}/saved"]


@pytest.mark.parametrize(
    "pattern, found",
    [
        ("*.json", ["a.json", "b.json", "{a.json"]),
        (".*.json", [".c.json"]),
        ("[!a].js?n", ["b.json"]),
        ("[a-c]*", ["a.json", "b.json", "b.txt"]),
        ("{a,b}.{json,t{x,y}t}", ["a.json", "b.json", "b.txt"]),
        ("{a*", ["{a.json"]),
        ("{one,two/deep}/*", ["one/t", "two/deep/t"]),
        ("*/t", ["one/t"]),
        ("./two/**", ["./two/deep/t"]),
        ("two/../one//?", ["two/../one//t"]),
    ],
)
def test_globs(tmp_path, pattern, found):
    put(tmp_path, "a.json", "b.json", "b.txt", ".c.json", "{a.json", "one/t", "two/deep/t")
    assert matches(pattern, tmp_path) == found


@pytest.mark.skipif(IS_WINDOWS, reason="there it parts folders")
def test_a_backslash_makes_a_character_plain(tmp_path):
    put(tmp_path, "a*b", "axb", "{c,d}")
    assert matches(r"a\*?", tmp_path) + matches(r"\{c,d}*", tmp_path) == ["a*b", "{c,d}"]


@only_on_windows
@pytest.mark.parametrize("prefix", ["", "\\\\?\\"])
def test_drives_and_backslashes(tmp_path, prefix):
    put(tmp_path, "runs/new/t.json", "runs/T2.JSON")
    top = prefix + with_drive(tmp_path / "runs")
    assert rows(NAMES, f"SELECT perfetto_load('{top}\\new\\t.json');") == [("Draw",)]
    both = [f"{top}\\T2.JSON", f"{top}\\new\\t.json"]
    assert matches(f"{top}\\**\\t*.json", tmp_path) == matches(top, tmp_path) == both
    assert matches(r"runs\N*/*", tmp_path) == ["runs\\new\\t.json"]


@only_on_windows
def test_a_uri_with_a_drive(tmp_path):
    put(tmp_path, "t")
    uri = "file:///" + with_drive(tmp_path / "t").replace("\\", "/")
    assert rows(NAMES, f"ATTACH '{uri}?vfs=perfetto' AS t;") == [("Draw",)]


@only_on_windows
def test_windows_lists_of_folders_and_home(tmp_path):
    [(home, both)] = rows(
        r"SELECT perfetto_setting('symbol_path', '~'), perfetto_setting('symbol_path', 'C:\a;~\b')"
    )
    assert home[1:3] == ":\\" and both == f"C:\\a;{home}\\b"
    assert "no server on Windows" in failure("server", "kill", "any")


def test_what_is_wrong_with_a_path_is_named(tmp_path):
    assert "No such file" in error(load(tmp_path / "absent"))
    assert "No such file" in error(f"{load(TRACE)}SELECT perfetto_save('{tmp_path}/absent/s');")
    assert "not a snapshot" in error(f"{load(TRACE)}SELECT perfetto_save('{tmp_path}');")
    assert not list(tmp_path.iterdir())


def put_settled(folder, name):
    """A file that has only just changed is not cached."""
    put(folder, name)
    time.sleep(0.05)


def test_a_snapshot_is_replaced_and_the_cache_is_used_and_trimmed(tmp_path):
    put_settled(tmp_path, "t")
    cached = "SELECT perfetto_setting('cache_dir', 'cache'), perfetto_load('t');"
    printed(f"{cached} SELECT perfetto_save('s'), perfetto_save('s');", tmp_path)
    [entry] = (tmp_path / "cache").iterdir()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cache", "s", "t"]
    os.utime(entry, (1, 1))
    assert printed(cached + NAMES + ";", tmp_path)[-1] == "Draw" and entry.stat().st_mtime > 1
    put_settled(tmp_path, "t")
    printed("SELECT perfetto_setting('cache_limit', 1);" + cached, tmp_path)
    assert not list((tmp_path / "cache").iterdir())


def test_a_trace_that_outgrows_the_memory_limit():
    event = '{"ph":"X","pid":1,"tid":1,"name":"a rather long name, number %d","ts":%d,"dur":1}'
    trace = "[%s]" % ",".join(event % (i, 2 * i) for i in range(150_000))
    limit = "SELECT perfetto_setting('memory_limit', 16e6);"
    select = "SELECT count(*), sum(name GLOB '* ' || (ts / 2000)) FROM slice"
    assert rows(select, limit + load(trace)) == [(150_000, 150_000)]


def test_recursion_ends_in_an_error_and_the_library_has_stack_enough():
    define = "CREATE PERFETTO FUNCTION f(x LONG) RETURNS LONG AS SELECT "
    assert "calls nest" in error(f"SELECT perfetto_exec('{define} f($x + 1); SELECT f(1)');")
    assert script(None, define + "iif($x, 1 + f($x - 1), 0); SELECT f(100)") == [(100,)]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_pairs_survive_every_boundary_and_halves_are_replaced(encoding):
    name = "x🧵" * 60_000 + "\ud83d!"
    text = '\ufeff[{"ph":"i","ts":1,"tid":1,"name":"%s"}]' % name
    expected = name.replace("\ud83d!", "\ufffd!")
    assert query(text.encode(encoding, "surrogatepass"), NAMES) == [(expected,)]


def test_the_libraries_that_a_release_links_in():
    select = r"""SELECT demangle('_ZN1a1bEv'), demangle('_RNvCs1234_7mycrate3foo'),
                        regexp_extract('größe 7', '(\p{L}+) \d')"""
    assert rows(select) == [("a::b()", "mycrate::foo", "größe")]

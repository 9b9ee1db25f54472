"""cache_dir: loads that reuse snapshots by themselves."""

import os

import pytest
from shell import error, load, needs_posix, python, query, quote, rows
from traces import chrome_json as chrome


def trace_named(name):
    return chrome.document(chrome.complete(name, 1, 2)).decode()


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "new" / "cache"


@pytest.fixture
def trace(tmp_path):
    (tmp_path / "trace.json").write_text(trace_named("first"))
    return tmp_path / "trace.json"


def setting(name, value):
    literal = value if isinstance(value, int) else quote(value)
    return f"SELECT perfetto_setting('{name}', {literal});"


def name_in(trace, cache, setup=""):
    return rows("SELECT name FROM slice", setting("cache_dir", cache) + setup + load(trace))[0][0]


def plant(entry):
    """Replaces an entry by a snapshot that can be told from the trace."""
    rows(f"SELECT perfetto_save({quote(entry)})", load(trace_named("planted")))


@needs_posix
def test_a_second_load_uses_the_private_entry_of_the_first(trace, cache):
    assert name_in(trace, cache) == "first"
    (entry,) = cache.iterdir()
    assert [path.stat().st_mode & 0o777 for path in (cache, entry)] == [0o700, 0o600]
    plant(entry)
    assert name_in(trace, cache) == "planted"
    assert name_in(trace, cache, setting("cache_dir", "")) == "first"
    assert name_in(trace, cache, setting("symbol_path", "out")) == "first"
    entry.chmod(0o666)
    assert name_in(trace, cache) == "first"


def test_a_change_of_the_same_size_and_time_is_seen(trace, cache):
    name_in(trace, cache)
    before = trace.stat()
    trace.write_text(trace_named("later"))
    os.utime(trace, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert name_in(trace, cache) == "later"


@pytest.mark.parametrize("at", [0, 40, -30])
def test_a_damaged_entry_is_replaced(trace, cache, at):
    name_in(trace, cache)
    (entry,) = cache.iterdir()
    damaged = bytearray(entry.read_bytes())
    damaged[at] ^= 1
    entry.write_bytes(damaged)
    assert name_in(trace, cache) == "first"
    assert entry.read_bytes() != damaged
    assert query(entry, "SELECT name FROM slice") == [("first",)]


def test_the_entries_used_longest_ago_go_first(tmp_path, cache):
    traces = [tmp_path / name for name in "abc"]
    for path in traces:
        path.write_text(trace_named(path.name))
    name_in(traces[0], cache)
    (first,) = cache.iterdir()
    name_in(traces[1], cache)
    (second,) = set(cache.iterdir()) - {first}
    (cache / "notes").write_bytes(bytes(100_000))
    name_in(traces[0], cache)
    name_in(traces[2], cache, setting("cache_limit", first.stat().st_size * 5 // 2))
    assert first.exists() and not second.exists() and len(os.listdir(cache)) == 3


def test_a_folder_that_cannot_be_made(trace):
    assert "cannot keep snapshots in" in error(setting("cache_dir", trace / "below"))


@needs_posix
def test_a_full_disk_does_not_fail_the_load(trace, cache):
    assert python(
        f"""
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        db = connect()
        db.executescript({setting("cache_dir", cache) + load(trace)!r})
        print(db.execute("SELECT name FROM slice").fetchall())"""
    ) == ["[('first',)]"]
    assert not os.listdir(cache)

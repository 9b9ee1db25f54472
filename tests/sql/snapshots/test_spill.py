"""Traces that need more than memory_limit."""

import os

import pytest
from shell import load, needs_this_machine, python, quote
from traces import chrome_json as chrome

pytestmark = needs_this_machine
EVENTS = 200_000
LIMIT = 10_000_000
TOTALS = """SELECT count(*), sum(ts / 1000), sum(extract_arg(arg_set_id, 'args.n')),
            (SELECT name FROM slice WHERE ts = 7000) FROM slice"""
EXPECTED = str((EVENTS, sum(range(EVENTS)), sum(range(EVENTS)) * 10**6, "step 7"))


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Out of order, so that the sorter has to hold all of it."""
    path = tmp_path_factory.mktemp("spill") / "large.json"
    event = '{"ph":"X","pid":1,"tid":%d,"name":"step %d","ts":%d,"dur":1,"args":{"n":%d}}'
    times = (i // 8 + i % 8 * (EVENTS // 8) for i in range(EVENTS))
    path.write_text("[%s]" % ",".join(event % (t % 5, t % 999, t, t * 10**6) for t in times))
    return path


def under_the_limit(folder, code):
    return python(
        f"""
        import os, resource
        os.environ["TMPDIR"] = {str(folder)!r}
        def files():
            return sum({str(folder)!r} in line for line in open("/proc/self/maps"))
        db = connect()
        db.execute("SELECT perfetto_setting('memory_limit', {LIMIT})")
        {code}"""
    )


def test_the_same_answers_from_files_that_vanish(large, tmp_path):
    snapshot = tmp_path / "snapshot"
    folder = tmp_path / "temporary"
    folder.mkdir()
    assert under_the_limit(
        folder,
        f"""
        db.execute({load(large).strip()!r})
        print(db.execute({TOTALS!r}).fetchone(), files() > 0, os.listdir({str(folder)!r}))
        db.execute("SELECT perfetto_save({quote(snapshot)})")
        db.execute({load(snapshot).strip()!r})
        print(db.execute({TOTALS!r}).fetchone())
        db.close()
        print(files())""",
    ) == [f"{EXPECTED} True []", EXPECTED, "0"]


@pytest.mark.parametrize("cause", ["is full", "cannot be written to"])
def test_a_bad_folder_is_a_clear_error_and_what_is_loaded_stays(large, tmp_path, cause):
    small = chrome.document(chrome.complete("kept", 1, 2))
    message, kept = under_the_limit(
        tmp_path if cause == "is full" else tmp_path / "absent",
        f"""
        db.execute({load(small).strip()!r})
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        try:
            db.execute({load(large).strip()!r})
        except sqlite3.OperationalError as error:
            print(error)
        print(db.execute("SELECT name FROM slice").fetchall())""",
    )
    assert f"the temporary folder {cause}" in message and "TMPDIR" in message
    assert kept == "[('kept',)]"
    assert not os.listdir(tmp_path)

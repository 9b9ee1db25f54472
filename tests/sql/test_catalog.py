"""The catalog, the pages that come from it, and the public surface that releases must keep."""

import re

from shell import ROOT, load, query, rows, run
from traces.sample_android import launch

GENERATE = f".read {ROOT}/tools/reference.sql"


def test_search():
    assert query(
        None, "SELECT kind, module, arguments FROM perfetto_catalog WHERE name = 'perfetto_load'"
    ) == [("function", "prelude", "source ANY, [name STRING]")]
    assert query(
        None, "SELECT kind, module FROM perfetto_catalog WHERE name = 'android_startups'"
    ) == [("table", "android.startup.startups")]
    assert (
        query(
            None,
            """SELECT name, role, type FROM perfetto_columns
           WHERE object = 'slice' AND name IN ('name', 'stack_id') ORDER BY position""",
        )
        == [("name", "column", "STRING"), ("stack_id", "hidden column", "LONG")]
    )


def test_everything_is_described():
    assert not query(
        None,
        """SELECT name FROM perfetto_catalog WHERE description IS NULL
           UNION ALL SELECT object || '.' || name FROM perfetto_columns WHERE description IS NULL
           UNION ALL SELECT name FROM perfetto_modules WHERE description IS NULL
           UNION ALL SELECT module FROM perfetto_catalog
           WHERE module != 'prelude' AND module NOT IN (SELECT name FROM perfetto_modules)""",
    )


def test_every_table_can_be_read_and_has_the_columns_listed():
    tables = query(
        None, "SELECT name, columns FROM perfetto_catalog WHERE kind IN ('table', 'view')"
    )
    statements = "".join(
        f"SELECT count(*) >= 0 FROM (SELECT * FROM trace.{name} LIMIT 1000);\n"
        f"SELECT group_concat(name, ', ') FROM pragma_table_info('{name}', 'trace');\n"
        for name, _ in tables
    )
    done = run(load(launch()) + statements, bail=False)
    assert done.stderr == ""
    assert done.stdout.splitlines()[2::2] == [columns for _, columns in tables]


def test_generated_pages_are_fresh():
    pages = dict(rows("SELECT path, text FROM page", GENERATE))
    on_disk = {f"docs/library/{path.name}" for path in (ROOT / "docs/library").iterdir()}
    stale = [path for path, text in pages.items() if (ROOT / path).read_text() != text]
    assert not stale and on_disk <= set(pages), "run make docs"


def read_surface(text):
    """From each object to its arguments and columns. `?` marks optional ones, and `*` hidden."""
    lines = re.findall(r"(.*): (\w+)\((.*)\)(.*)", text)
    relations = {"view": "table", "table function": "table"}
    return {
        (relations.get(kind, kind), name): (arguments.split(), columns.split())
        for kind, name, arguments, columns in lines
    }


def test_the_released_surface_only_grows():
    released = read_surface((ROOT / "tests/sql/released_surface.txt").read_text())
    [(text,)] = rows("SELECT text FROM page WHERE path GLOB '*surface.txt'", GENERATE)
    current = read_surface(text)
    assert len(released) > 400
    for key, (arguments, columns) in released.items():
        new_arguments, new_columns = current[key]
        assert len(new_arguments) >= len(arguments), key
        assert all(new in (old, old + "?") for old, new in zip(arguments, new_arguments)), key
        assert all(new.endswith("?") for new in new_arguments[len(arguments) :]), key
        shown = [column for column in columns if not column.endswith("*")]
        assert [new for new in new_columns if not new.endswith("*")][: len(shown)] == shown, key
        assert {old.rstrip("*") for old in columns} <= {new.rstrip("*") for new in new_columns}, key


def test_version():
    [(version,)] = query(None, "SELECT perfetto_version()")
    assert re.fullmatch(r"\d+\.\d+\.\d+", version)


def test_every_public_name_has_a_test():
    words = set()
    for path in (ROOT / "tests").rglob("test_*.py"):
        words.update(re.findall(r"\w+", path.read_text().lower()))
    names = query(None, "SELECT name FROM perfetto_catalog WHERE name NOT GLOB '_*'")
    assert [name for (name,) in names if name.lower() not in words] == []

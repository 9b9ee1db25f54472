"""A heap snapshot that Node writes now, of a program with a leak."""

import json
import subprocess

import pytest
from shell import query

SCRIPT = """\
class Session { constructor(id) { this.history = new Array(200).fill(id + 0.5); } }
class Registry { sessions = new Map(); }
class Key {}
class Attachment { data = new Array(30000).fill(0.5); }
globalThis.registry = new Registry();
for (let id = 0; id < 3000; id++) registry.sessions.set(id, new Session(id));
globalThis.watchers = [...registry.sessions.values()].map(session => new WeakRef(session));
globalThis.key = new Key();
globalThis.attachments = new WeakMap([[key, new Attachment()]]);
setTimeout(() => require("v8").writeHeapSnapshot("heap"));
"""


@pytest.fixture(scope="module")
def snapshot(tmp_path_factory):
    folder = tmp_path_factory.mktemp("node")
    subprocess.run(["node", "-e", SCRIPT], cwd=folder, check=True)
    return folder / "heap"


def test_totals_are_the_files(snapshot):
    file = json.loads(snapshot.read_text())
    header, fields = file["snapshot"], file["snapshot"]["meta"]["node_fields"]
    size = sum(file["nodes"][fields.index("self_size") :: len(fields)])
    select = """SELECT count(*), sum(self_size), (SELECT count(*) FROM heap_graph_reference),
                       (SELECT count(*) FROM trace_warnings) FROM heap_graph_object"""
    assert query(snapshot, select) == [(header["node_count"], size, header["edge_count"], 0)]


def test_the_leak_is_the_top_suspect_despite_weak_references(snapshot):
    select = "SELECT class_name, path, retained_size FROM heap_leak_suspects WHERE rank = 1"
    [(name, path, size)] = query(snapshot, select)
    assert name == "Session"
    assert "Registry [1] -> Map [1] -> (array) [1] -> Session [3000]" in path
    assert 3000 * 1600 < size < 3000 * 1800


def test_a_weak_maps_value_belongs_to_its_key(snapshot):
    select = "SELECT class_name, retained_size FROM heap_retention_path('Attachment')"
    holder, size = query(snapshot, select)[-2]
    assert holder == "Key" and size > 30000 * 8

"""Runs the SQL of each page, in a folder that holds the sample files. A plain block directly after
an SQL block is what it prints."""

import re
import subprocess

import pytest
from shell import HAS_LIBRARIES, ROOT, run
from traces.samples import write_samples

PAGES = [
    path for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")] if "```sql\n" in path.read_text()
]
EXAMPLE = re.compile(r"^```sql\n(.*?)^```\n(?:```\n(.*?)^```\n)?", re.M | re.S)


@pytest.fixture
def folder(tmp_path):
    write_samples(tmp_path)
    return tmp_path


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, folder):
    if page.name == "perf.md" and not HAS_LIBRARIES:
        pytest.skip("there is no libdw")
    examples = EXAMPLE.findall(page.read_text())
    statements = "".join(f"{sql}\n.print ~~~\n" for sql, _ in examples)
    done = run(re.sub(r"^\.load .*", "", statements, flags=re.M), folder=folder)
    assert not done.stderr
    for (sql, shown), printed in zip(examples, done.stdout.split("~~~\n")):
        assert printed.endswith(shown), sql


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_the_c_examples_compile():
    page = (ROOT / "docs/architecture.md").read_text()
    examples = re.findall(r"^```c\n(.*?)^```", page, re.M | re.S)
    assert examples
    for example in examples:
        command = "cc -std=c11 -D_XOPEN_SOURCE=700 -Wall -Werror -I. -fsyntax-only -xc -".split()
        subprocess.run(command, input=example, text=True, cwd=ROOT, check=True)

"""The package list, and the examples and docs, which must be what the product does today."""

import re
import shlex
import shutil
import tomllib

import pytest
from conftest import CREDIT, REWRITE, ROOT, run

PAGES = [
    ROOT / "README.md",
    *sorted(ROOT.glob("docs/*.md")),
    *sorted(ROOT.glob("examples/*/README.md")),
]
BLOCK = re.compile(r"(?ms)^```(console|python)\n(.*?)^```")


def test_every_subpackage_is_shipped():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = [
        ".".join(path.parent.relative_to(ROOT).parts)
        for path in ROOT.glob("treecompile/**/__init__.py")
    ]
    assert sorted(listed) == sorted([*found, "treecompile.templates"])


def test_the_credit_example_is_current(tmp_path):
    folder = CREDIT.parent if REWRITE else tmp_path
    run("build", CREDIT, "--target", "Status", "-o", folder, "--force")
    run("export", folder / "rules.json", "-o", folder / "policy.md")
    for name in ("rules.json", "rules.py", "rules.sql", "policy.html", "policy.md"):
        assert (folder / name).read_bytes() == (CREDIT.parent / name).read_bytes(), name


def replayed(session):
    """A console block, with the output that its commands give now. `...` stands for any output."""
    parts = []
    for command, shown in re.findall(r"(?m)^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", session):
        arguments = shlex.split(command.replace("\\\n", " "), comments=True)[1:]
        output = run(*arguments, code=1 if command.endswith("# exit 1") else 0).stdout
        output = "".join(f"{line.rstrip()}\n" for line in output.splitlines())
        parts.append(f"$ {command}\n{shown if shown in ('', '...' + chr(10)) else output}")
    return "".join(parts)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_docs_run_as_written(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    variables = {}

    def current(block):
        if block[1] == "console":
            return f"```console\n{replayed(block[2])}```"
        exec(block[2], variables)  # noqa: S102
        return block[0]

    text = BLOCK.sub(current, page.read_text())
    if REWRITE:
        page.write_text(text)
    assert text == page.read_text()
    for link, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", BLOCK.sub("", text)):
        linked = page.parent / link if link else page
        assert linked.exists() and (not anchor or anchor in anchors_of(linked)), (link, anchor)


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_readme_quotes_the_example():
    quotes = dict(re.findall(r"(?ms)^```(sql|py)\n(.*?)^```", (ROOT / "README.md").read_text()))
    for suffix in ("sql", "py"):
        assert " ".join(quotes[suffix].split()) in " ".join(
            (CREDIT.parent / f"rules.{suffix}").read_text().split()
        )

"""Each page's examples, in order, in a folder of its own."""

import ast
import re
from contextlib import closing
from pathlib import Path

import pytest
from docs.examples import PAGES, benchmarks_in_the_text_of, blocks_of, commands_of
from docs.stand_ins import write_stand_ins
from docs.terminal import OUT_OF_REACH, Terminal

import hfedsl
from hfedsl.model.recipe_file import load_recipe


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    return write_stand_ins(tmp_path_factory.mktemp("stand-ins"))


@pytest.fixture
def terminal(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with closing(Terminal(monkeypatch)) as terminal:
        yield terminal


def run_python(text, names):
    """Only the imports of an example that needs a board."""
    tree = ast.parse(text)
    if OUT_OF_REACH.search(text):
        tree.body = [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
    exec(compile(tree, "<example>", "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_work_as_written(page, terminal, stand_ins):
    Path("runs").mkdir()
    for name, path in stand_ins.items():
        if not re.search(rf"--out {name}\s", page.read_text()):
            Path(name).symlink_to(path)
    names = {"hfedsl": hfedsl}
    for language, text in blocks_of(page):
        match language:
            case "sh":
                for words in commands_of(text):
                    terminal.enter(words)
            case "python":
                run_python(text, names)
            case "toml":
                Path("example.toml").write_text(text)
                load_recipe("example.toml")
            case "csv":
                Path("example.csv").write_text(text)
                hfedsl.inspect("example.csv")
            case _:
                assert language == "text", f"mark this as sh, python, toml, csv or text: {text}"
    for words in benchmarks_in_the_text_of(page):
        terminal.enter(words)


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("./run flash --outdated", "No such option"),
        ("./run train ecg --data x --out y --wearable ble:z --set data.outdated=1", "outdated"),
        ("./run bench masks --outdated", "^2$"),  # argparse's status
        ("./run export runs/outdated", "hfedsl: runs/outdated"),
    ],
)
def test_an_outdated_example_would_fail(line, complaint, terminal):
    with pytest.raises((Exception, SystemExit), match=complaint):
        terminal.enter(*commands_of(line))

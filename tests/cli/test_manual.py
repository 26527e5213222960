"""The manual against the product."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main

from fastpam.cli.app import app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = typer.main.get_command(app).commands


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_and_links_exist(page):
    text = page.read_text()
    for line in re.findall(r"^(?:\$ )?fastpam (?=[a-z-]+ .*(?:--|/|\.db))(.*)", text.replace("\\\n", ""), re.MULTILINE):
        name, *words = shlex.split(line, comments=True)
        command = COMMANDS[name].commands[words[0]] if name == "whistles" else COMMANDS[name]
        known = {option for parameter in command.params for option in (*parameter.opts, *parameter.secondary_opts)}
        assert {word for word in words if re.fullmatch(r"--?[a-z][a-z-]*", word)} <= known, line
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_every_command_is_listed():
    assert set(re.findall(r"^\| `([a-z-]+)", (ROOT / "docs/commands.md").read_text(), re.MULTILINE)) == set(COMMANDS)


def test_the_engineers_example_runs(capsys):
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/engineers.md").read_text(), re.DOTALL)[1], {})
    assert capsys.readouterr().out == "whistle at 3.0 s\n"


def test_compiling_is_announced_only_the_first_time(tmp_path):
    program = "from fastpam.cli.compiling import *; announce_compiling(); import fastpam.images as i; i.gamma([[1]])"
    options = {"env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, "text": True, "capture_output": True}
    said = [subprocess.run([sys.executable, "-c", program], check=True, **options).stderr for _ in range(2)]
    assert [text.count("compiling") for text in said] == [1, 0]

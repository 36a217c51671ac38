"""Every page's Python examples run, its commands exist, and its links resolve."""

import re
import subprocess
import sys

import click
import pytest

from bidhall.cli import main
from tests.conftest import ROOT
from tests.docs.pages import PAGES, get_code_blocks, get_commands, read_page


@pytest.mark.parametrize("page", [page for page in PAGES if get_code_blocks(page, "python")])
def test_python_examples_run(page, tmp_path):
    (tmp_path / "example.py").write_text("\n".join(get_code_blocks(page, "python")), "utf-8")
    process = subprocess.run([sys.executable, "example.py"], cwd=tmp_path, capture_output=True, check=False)
    assert process.returncode == 0, process.stderr.decode(errors="replace")


@pytest.mark.parametrize("page", [page for page in PAGES if get_commands(page)])
def test_documented_commands_and_options_exist(page):
    for arguments in get_commands(page):
        command, remaining_arguments = main, iter(arguments)
        while isinstance(command, click.Group):
            command = command.get_command(click.Context(command), next(remaining_arguments))
        assert command is not None, arguments
        options = {name for option in command.params for name in (*option.opts, *option.secondary_opts)}
        assert set(re.findall(r"--[a-z][\w-]*", " ".join(remaining_arguments))) <= options, arguments


@pytest.mark.parametrize("page", PAGES)
def test_links_and_anchors_resolve(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", read_page(page), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", line).lower().replace(" ", "-") for line in headings]

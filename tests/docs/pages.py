"""The manual's pages, and the code blocks and commands in them."""

import re
import shlex

from tests.conftest import ROOT

PAGES = ["README.md", *sorted(page.relative_to(ROOT).as_posix() for page in ROOT.glob("docs/**/*.md"))]


def read_page(page):
    return (ROOT / page).read_text("utf-8")


def get_code_blocks(page, language):
    """Return the blocks whose fence says exactly `language`. A `python fragment` cannot run alone."""
    return re.findall(rf"^```{language}\n(.*?)^```", read_page(page), re.DOTALL | re.MULTILINE)


def get_commands(page):
    """Return the arguments of each `bidhall` command in the shell blocks of `page`."""
    lines = "".join(get_code_blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("bidhall ")]

"""Each agent's file has its own modules, in `play`, in the lab's workers and in processes that it starts."""

import json
import pickle
import shutil
import subprocess
import sys
import sysconfig
import textwrap
from pathlib import Path

import pytest

from bidhall import load_agent
from bidhall_games import play
from bidhall_lab import Arena, Workers, compare, tournament

AGENT_SOURCE = """\
import importlib, multiprocessing, os, pickle, sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from bidhall.ad_auctions import Agent, Bid, BidBundle
HERE = Path(__file__).parent
{module_code}

def get_amount():
{body}

class Bidder(Agent):
    def start(self, setup):
        self.queries = setup.queries

    def act(self, turn):
        self.amount = get_amount()
        return BidBundle({{query: Bid(self.amount) for query in self.queries}})
"""
RULES = {"days": 3}
IMPORT_STYLES = {
    "top level": ("import utils", "return utils.AMOUNT"),
    "late": ("", "from utils import AMOUNT\nreturn AMOUNT"),
    "star": ("from utils import *", "return AMOUNT"),
    "package": ("", "import parts.relative\nreturn parts.relative.AMOUNT"),
    "package submodule": ("", "from parts import absolute\nreturn absolute.AMOUNT"),
    "namespace package": ("", "from plain.values import AMOUNT\nreturn AMOUNT"),
    "added directory": ("sys.path.insert(0, str(HERE / 'plain'))", "import values\nreturn values.AMOUNT"),
    "importlib": ("", "return importlib.import_module('utils').AMOUNT"),
    "importlib submodule": ("", "return importlib.import_module('parts.relative').AMOUNT"),
    "thread": (
        "def load():\n    import utils\n    return utils.AMOUNT",
        "with ThreadPoolExecutor() as pool:\n    return pool.submit(load).result()",
    ),
    "pickle from a training script": ("", "return pickle.loads(b'cutils\\nModel\\n.').amount"),
}


def write_agent(directory, amount, module_code="", body="return 0.5", name="agent.py"):
    files = {
        name: AGENT_SOURCE.format(module_code=module_code, body=textwrap.indent(body, "    ")),
        "utils.py": f"AMOUNT = {amount}\nclass Model:\n    amount = AMOUNT\n"
        "def create(_):\n    return Model()\n",
        "parts/__init__.py": "",
        "parts/absolute.py": "from utils import AMOUNT",
        "parts/relative.py": "from .absolute import AMOUNT",
        "plain/values.py": f"AMOUNT = {amount}",
    }
    for relative_path, source in files.items():
        Path(directory, relative_path).parent.mkdir(parents=True, exist_ok=True)
        Path(directory, relative_path).write_text(source, encoding="utf-8")
    return f"{directory}/{name}"


def play_amounts(*specs):
    agents = [load_agent(None, spec)() for spec in specs]
    play("ad-auctions", agents, 1, RULES, seats=max(2, len(agents)))
    return [agent.amount for agent in agents]


def run_python(*arguments, **options):
    result = subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, timeout=240, check=False, **options
    )
    assert result.returncode == 0, result.stderr
    return result


@pytest.mark.parametrize("style", IMPORT_STYLES)
def test_each_agent_imports_its_own_modules(style):
    amounts = {"ann": 0.25, "bob": 0.75}
    specs = [write_agent(name, amount, *IMPORT_STYLES[style]) for name, amount in amounts.items()]
    assert play_amounts(*specs) == [0.25, 0.75]


def test_workers_keep_modules_separate():
    arena = Arena("ad-auctions", RULES, seats=2)
    module_code, body = IMPORT_STYLES["late"]
    separate = [write_agent("ann", 0.25, module_code, body), write_agent("bob", 0.75, module_code, body)]
    literal = [write_agent(f"literal{amount}", 0, body=f"return {amount}") for amount in (0.25, 0.75)]
    with Workers(1) as workers:
        actual, expected = (compare(arena, *specs, 2, workers=workers) for specs in (separate, literal))
    assert actual.scores == expected.scores and actual.difference


def test_agent_cannot_import_module_of_another_agent():
    play_amounts(write_agent("ann", 0.25, *IMPORT_STYLES["importlib"]))
    spec = write_agent("bob", 0.75, "import utils")
    Path("bob/utils.py").unlink()
    with pytest.raises(ModuleNotFoundError, match="'utils'"):
        load_agent(None, spec)


def test_main_program_keeps_its_module_of_same_name():
    specs = [write_agent(style[:4], 0.25, *IMPORT_STYLES[style]) for style in ("late", "importlib")]
    write_agent(".", 0.75, "import utils", "return utils.AMOUNT")
    script = f"""
import utils
from bidhall import load_agent
from bidhall_games import play
utils.AMOUNT = 0.5
agents = [load_agent(None, spec)() for spec in [*{specs}, "agent.py"]]
play("ad-auctions", agents, 1, {RULES})
import utils
print([agent.amount for agent in agents], utils.AMOUNT)
"""
    assert run_python("-c", script).stdout.strip() == "[0.25, 0.25, 0.5] 0.5"


def test_agent_directory_does_not_shadow_installed_package():
    spec = write_agent("ann", 0, "import numpy, bidhall_games", "return float(numpy.ones(1)[0])")
    Path("ann/numpy.py").write_text("raise SystemError")
    Path("ann/bidhall_games.py").write_text("raise SystemError")
    assert play_amounts(spec) == [1.0]


def test_edited_module_is_imported_again():
    for amount in (0.25, 0.75):
        assert play_amounts(write_agent("ann", amount, *IMPORT_STYLES["top level"])) == [amount]


def test_edited_module_invalidates_cached_results():
    arena, resumed_counts = Arena("ad-auctions", RULES, seats=2), []
    for amount in (0.25, 0.25, 0.75):
        workers = Workers(0, keep="kept.sqlite")
        tournament(arena, [write_agent("ann", amount, *IMPORT_STYLES["top level"])], 2, workers=workers)
        resumed_counts.append(workers.resumed)
    assert resumed_counts == [0, 2, 0]


def test_labels_of_files_with_same_name_differ(run_cli):
    specs = [write_agent(directory, 0) for directory in ("ann/src", "bob/src", "cy")]
    assert play("ad-auctions", specs, 1, RULES).names == specs
    output = json.loads(run_cli(f"play {specs[0]} {specs[1]} --house {specs[2]} --seats 3 --json").stdout)
    assert output["agents"] == specs
    assert list(Arena().load_by_name(specs)) == specs


def test_print_and_breakpoint_work_in_play():
    body = "import utils\nif not seen:\n    seen.append(print('printed'))\n    breakpoint()\nreturn 0.5"
    spec = write_agent("ann", 0.25, "seen = []", body)
    result = run_python("-m", "bidhall", "play", spec, "--seats", "2", input="p utils.AMOUNT * 1000\nc\n")
    assert "printed" in result.stdout and "(Pdb) 250.0" in result.stdout


SAVING_BODY = """\
import utils
file = HERE / "saved.pkl"
table, model = pickle.loads(file.read_bytes()) if file.exists() else (Table(), utils.Model())
assert type(table) is Table and type(model) is utils.Model
file.write_bytes(pickle.dumps((table, model)))
return model.amount"""


def test_pickle_loads_after_file_is_edited():
    for comment in ("", "# edited"):
        assert play_amounts(write_agent("ann", 0.25, f"class Table: ...\n{comment}", SAVING_BODY)) == [0.25]


def test_two_versions_of_one_file_play_together():
    old, new = (
        load_agent(None, write_agent("ann", 0.25, f"class Table: ...\n{comment}", SAVING_BODY))
        for comment in ("import utils", "# edited")
    )
    assert play_amounts(old, new) == [0.25, 0.25]


def test_pickle_in_copied_directory_loads_with_modules_of_copy():
    spec = write_agent("ann", 0.25, "class Table: ...", SAVING_BODY)
    run_python("-m", "bidhall", "play", spec, "--seats", "2")
    shutil.copytree("ann", "copy")
    assert play_amounts(spec, write_agent("copy", 0.75, "class Table: ...", SAVING_BODY)) == [0.25, 0.75]


def test_pickle_written_by_version_0_1_loads():
    stored = b"cbidhall_agent_0123456789abcdef\nTable\n."
    spec = write_agent("ann", 0, "class Table:\n    amount = 0.25", f"return pickle.loads({stored!r}).amount")
    assert play_amounts(spec) == [0.25]
    with pytest.raises((ImportError, AttributeError)):
        pickle.loads(stored)


POOL_MODULE_CODE = """\
import functools, utils
def double(model):
    return 2 * model.amount
@functools.cache
def compute():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        (model,) = pool.map_async(utils.create, [0]).get(60)
        assert pool.map_async(double, [model]).get(60) == [2 * utils.AMOUNT]
    return model.amount"""


def test_spawned_pool_runs_functions_of_its_own_agent():
    amounts = {"ann": 0.25, "bob": 0.75}
    specs = [
        write_agent(name, amount, POOL_MODULE_CODE, "return compute()") for name, amount in amounts.items()
    ]
    assert play_amounts(*specs) == [0.25, 0.75]
    assert not tournament(Arena("ad-auctions", RULES, seats=2), specs, 1, workers=Workers(1)).failures


@pytest.mark.parametrize("launcher", [["-m", "bidhall"], ["script"]])
def test_agent_named_random_plays_in_lab_from_its_directory(launcher):
    write_agent(".", 0, "import random", "return random.uniform(0.2, 0.4)", name="random.py")
    if launcher == ["script"]:
        launcher = [shutil.which("bidhall", path=sysconfig.get_path("scripts"))]
    result = run_python(*launcher, "lab", "tournament", "random.py", "--games=1", "--workers=1", "--json")
    assert json.loads(result.stdout)["standings"][0]["games"] == 1 and "Traceback" not in result.stderr

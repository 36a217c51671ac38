import hashlib
import pickle
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from bidhall import load_agent
from bidhall.ad_auctions import Agent
from bidhall.errors import AgentError, RulesError
from bidhall.loader import split_parameters
from tests.lab.example_game import haggle_installed  # noqa: F401

SOURCE = """\
from bidhall.ad_auctions import Agent
class {}(Agent):
    amount = 1.0
    def act(self, turn): ...
"""


@pytest.fixture(autouse=True)
def isolate_imports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())


def write_source(name, source=None):
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    path.write_text(source or SOURCE.format("Mine"), encoding="utf-8")
    return path


class NoOpAgent(Agent):
    def act(self, turn): ...


@pytest.mark.parametrize(
    ("spec", "name", "class_name", "builtin"),
    [
        ("baseline", "baseline", "Baseline", True),
        ("Shade, alpha = .25", "Shade,alpha=0.25", "Shade", True),
        ("bidhall_agents.ad_auctions.shade:Shade", "bidhall_agents.ad_auctions.shade:Shade", "Shade", True),
        ("my agents/a,b.py,amount=2", "a,b.py,amount=2.0", "Mine", False),
        (Path("my agents/a,b.py"), "a,b.py", "Mine", False),
        ("two.py:Second", "two.py:Second", "Second", False),
        (NoOpAgent, "NoOpAgent", "NoOpAgent", False),
    ],
)
def test_every_spec_form_loads_factory(spec, name, class_name, builtin):
    write_source("my agents/a,b.py")
    write_source("two.py", SOURCE.format("First") + SOURCE.format("Second"))
    factory = load_agent("ad-auctions", spec)
    assert (factory.name, type(factory()).__name__, factory.builtin) == (name, class_name, builtin)
    assert factory() is not factory()


def test_pickled_factory_keeps_original_source():
    path = write_source("mine.py")
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    pickled = pickle.dumps(load_agent(None, "mine.py,amount=3"))
    write_source("mine.py", SOURCE.format("Edited"))
    factory = pickle.loads(pickled)
    assert (type(factory()).__name__, factory().amount, factory.sha256) == ("Mine", 3, digest)
    assert type(load_agent(None, "mine.py")()).__name__ == "Edited"


def test_files_with_same_name_do_not_collide():
    factories = [
        load_agent(None, write_source(f"{name}/agent.py", SOURCE.format(name))) for name in ("Ann", "Bo")
    ]
    assert [type(factory()).__name__ for factory in factories] == ["Ann", "Bo"]


def test_leaf_class_is_selected_from_file():
    write_source("mine.py", SOURCE.format("Base") + "class Leaf(Base): ...")
    assert type(load_agent(None, "mine.py")()).__name__ == "Leaf"


def test_sibling_modules_import_without_shadowing_standard_library():
    write_source("team/neighbour_of_mine.py", "AMOUNT = 7")
    write_source("team/colorsys.py", "raise SystemError")
    write_source(
        "team/a.py",
        "import colorsys, neighbour_of_mine as n\n" + SOURCE.format("A") + "    amount = n.AMOUNT",
    )
    assert load_agent(None, "team/a.py")().amount == 7


def test_import_error_propagates_on_every_load():
    write_source("mine.py", "import a_package_that_is_absent")
    for _ in range(2):
        with pytest.raises(ModuleNotFoundError, match="a_package_that_is_absent"):
            load_agent(None, "mine.py")


@pytest.mark.parametrize(
    ("spec", "expected_message"),
    [
        ("baselin", "did you mean 'baseline'?"),
        ("mine", "did you mean the file mine.py?"),
        ("absent.py", "cannot read absent.py"),
        ("empty.py", "defines no class that extends Agent"),
        ("two.py", "name one, as in two.py:First"),
        ("mine.py:Other", "has no class Other"),
        ("absent_module:Mine", "there is no module 'absent_module'"),
        ("shade,0.3", "write parameters as name=value"),
        ("shade,alfa=0.3", "did you mean 'alpha'?"),
        ("haggle.starter:Yielder", "plays haggle, not ad-auctions"),
        (type("Idle", (Agent,), {}), "needs a method `act(self, turn)`"),
        (NoOpAgent(), "pass the class NoOpAgent, not an instance"),
        (7, "7 is not an agent"),
    ],
)
def test_invalid_spec_error_names_cause(spec, expected_message):
    write_source("mine.py")
    write_source("empty.py", "x = 1")
    write_source("two.py", SOURCE.format("First") + SOURCE.format("Second"))
    with pytest.raises(AgentError, match=re.escape(expected_message)):
        load_agent("ad-auctions", spec)


def test_unknown_game_is_rejected():
    with pytest.raises(RulesError, match="did you mean 'ad-auctions'"):
        load_agent("ad_auctions", "baseline")


def test_last_parameter_value_takes_precedence():
    assert split_parameters(r"C:\a=b\x.py,n=1,m=2,n=3") == (r"C:\a=b\x.py", {"n": "3", "m": "2"})


def test_concurrent_loads_share_one_class(tmp_path):
    (file := tmp_path / "slow.py").write_text(
        "import time\nfrom bidhall.ad_auctions import Agent\ntime.sleep(0.2)\n"
        "class Slow(Agent):\n    def act(self, turn): pass\n"
    )
    with ThreadPoolExecutor(3) as pool:
        classes = set(pool.map(lambda _: load_agent(None, file).agent_class, range(3)))
    assert [cls.__name__ for cls in classes] == ["Slow"]

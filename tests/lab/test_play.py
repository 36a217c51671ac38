import json
import subprocess
import sys
from pathlib import Path

import msgspec
import numpy as np
import pytest

from bidhall.plugins import get_builtin_agents
from bidhall_games import Record, play
from bidhall_lab import Arena
from bidhall_lab.arena import infer_game
from bidhall_lab.scoreboard import find_late_turns


def test_json_lists_seed_and_scores_of_each_game(run_cli):
    output = json.loads(run_cli("play yielder,margin=10 --games 3 --seed 7 --json").stdout)
    assert output["agents"] == ["yielder,margin=10.0", "yielder"]
    assert [(game["seed"], game["scores"]) for game in output["games"]] == [
        (seed, play("haggle", ["yielder,margin=10", "yielder"], seed).scores) for seed in (7, 8, 9)
    ]


def test_table_shows_random_seed(run_cli):
    table = run_cli("play starter --seats 2").stdout
    seed = table.split()[2]
    assert table.startswith("ad-auctions, seed") and "baseline" in table
    assert run_cli(f"play starter --seats 2 --seed {seed}").stdout == table


def test_next_agent_resolves_ambiguous_game(monkeypatch):
    monkeypatch.setitem(get_builtin_agents("haggle"), "shade", "haggle.starter:Yielder")
    assert [infer_game(["shade", *other_agents]) for other_agents in ([], ["yielder"])] == [
        "ad-auctions",
        "haggle",
    ]


def test_several_games_show_means_with_intervals(run_cli):
    assert "95% low" in run_cli("play yielder --games 2").stdout


def test_agent_output_does_not_corrupt_json(write_haggle_agent):
    agent = write_haggle_agent(
        "printing.py", "print('turn'); os.write(1, b'raw')", module_code="print('imported')"
    )
    command = [sys.executable, "-c", "from bidhall.cli import main; main()", "play", agent, "--json"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert json.loads(result.stdout)["game"] == "haggle"
    assert all(word in result.stderr for word in ("imported", "turn", "raw"))


def test_agent_exception_stops_play_with_its_traceback(run_cli, write_haggle_agent):
    result = run_cli(f"play {write_haggle_agent('broken.py', '1 / 0')} --seed 5")
    assert result.exit_code == 1
    assert "broken.py" in result.stderr.splitlines()[1]
    assert (
        "ZeroDivisionError" in result.stderr and "seat 0 (broken.py), round 0, with seed 5" in result.stderr
    )


def test_syntax_error_shows_only_agent_frame(run_cli, write_haggle_agent):
    result = run_cli(f"play {write_haggle_agent('broken.py', 'if')}")
    assert result.exit_code == 1 and result.stderr.count("File ") == 1 and "SyntaxError" in result.stderr


def test_refused_actions_give_one_warning(run_cli, write_haggle_agent, caplog):
    agent = write_haggle_agent("nan.py", "return Offer(float('nan'))")
    result = run_cli(f"play {agent} --games 9")
    (line,) = result.stderr.splitlines()
    assert "nan.py had 45 refused actions" in line and "round 0, price: the price is NaN" in line
    assert result.exit_code == 0 and not caplog.records


def test_slow_turn_gives_warning(run_cli, write_haggle_agent):
    Path("cup.toml").write_text('game = "haggle"\ndeadline = 0.01\n')
    result = run_cli(
        f"play {write_haggle_agent('slow.py', 'time.sleep(0.02 * (turn.round == 0))')} --rules cup.toml"
    )
    assert "slow.py had" in result.stderr and "would have been late on a server" in result.stderr


def test_empty_time_bank_makes_turns_late():
    seconds = np.array([[0.1, 0.9], [np.nan, 0.9], [0.1, 0.9], [1.5, 0.2]])
    record = msgspec.structs.replace(play("haggle", ["yielder"] * 2), seconds=seconds)
    assert list(find_late_turns(record, Arena("haggle", deadline=1, time_bank=1.5))) == [
        (1, "round 2 took 0.9 s, and the remaining time bank is 0.45 s"),
        (0, "round 3 took 1.5 s, and the deadline is 1 s"),
    ]


def test_interrupt_shows_finished_games(run_cli, write_haggle_agent):
    body = "seen.add(self.setup.seed)\nif len(seen) == 3: raise KeyboardInterrupt"
    result = run_cli(
        f"play {write_haggle_agent('interrupting.py', body, module_code='seen = set()')} --games 5 --json"
    )
    assert len(json.loads(result.stdout)["games"]) == 2
    assert result.exit_code == 1 and "stopped after 2 of 5 games" in result.stderr


@pytest.mark.parametrize(
    ("options", "files"),
    [
        ("--save one.bidhall", ["one.bidhall"]),
        ("--save out", ["out/haggle-1.bidhall"]),
        ("--save out/g.bidhall --games 2", ["out/g-1.bidhall", "out/g-2.bidhall"]),
    ],
)
def test_saved_games_verify(run_cli, options, files):
    run_cli(f"play yielder --seed 1 {options}")
    result = run_cli("verify .")
    assert result.exit_code == 0
    assert result.stdout.splitlines() == [f"{Path(file)}: verified" for file in files]


def test_verify_reports_each_invalid_file_and_continues(run_cli):
    record = play("haggle", ["yielder"] * 2, seed=1)
    record.save("good.bidhall")
    record.scores[0] += 1
    record.save("forged.bidhall")
    Path("junk.bidhall").write_text("junk")
    result = run_cli("verify forged.bidhall junk.bidhall absent.bidhall good.bidhall")
    assert result.exit_code == 1 and result.stdout == "good.bidhall: verified\n"
    forged, junk, absent = result.stderr.splitlines()
    assert "differs in scores" in forged and "not a bidhall record" in junk and "cannot read" in absent


def test_competition_file_sets_game_seats_and_house(run_cli):
    Path("cup.toml").write_text(
        'name = "Cup"\ngame = "ad-auctions"\nseats = 4\nhouse = ["shade", "baseline"]\n[rules]\ndays = 3\n'
    )
    run_cli("play starter --rules cup.toml --save g.bidhall")
    record = Record.load("g.bidhall")
    assert record.names == ["starter", "shade", "baseline", "shade"] and record.rules == {"days": 3}


@pytest.mark.parametrize("options", ["--rules rules/bare.json", "--scenario rules/values.txt"])
def test_scenario_is_read_from_rules_file_or_option(run_cli, options):
    Path("rules").mkdir()
    Path("rules/bare.json").write_text('{"scenario": "values.txt"}')
    Path("rules/values.txt").write_text("80 20")
    run_cli(f"play yielder {options} --roles seller,buyer --save g.bidhall")
    assert Record.load("g.bidhall").instance == {"values": [20, 80]}


@pytest.mark.parametrize(
    ("rules", "command", "expected_message"),
    [
        ("", "play yielder yielder yielder", "haggle takes 2 seats, not 3"),
        ("", "play starter starter starter --seats 2", "3 agents do not fit in 2 seats"),
        ("", "play yielder --game haggel", "did you mean 'haggle'"),
        ("", "play yielder --seed -1", "a seed is a whole number"),
        ("", "play yielder --roles buyer,buyer", "the roles must be an ordering"),
        ("", "play yielder --rules absent.toml", "cannot read absent.toml"),
        ("", "play yielder --save r.toml/x.bidhall", "cannot write"),
        ("runds = 4", "play yielder --rules r.toml", "runds"),
        ("seats = 'two'", "play yielder --rules r.toml", "r.toml: seats: expected"),
        ("game = 'haggle'\nrounds = 4", "play yielder --rules r.toml", "move it under [rules]"),
        ("game = 'haggle'", "play starter --game ad-auctions --rules r.toml", "sets game = 'haggle'"),
    ],
)
def test_invalid_input_gives_one_line_error(run_cli, rules, command, expected_message):
    Path("r.toml").write_text(rules)
    result = run_cli(command)
    assert (
        result.exit_code == 1 and expected_message in result.stderr and len(result.stderr.splitlines()) == 1
    )


def test_help_imports_no_large_library():
    script = (
        "import sys\nfrom bidhall_lab.commands import lab, play, verify\n"
        "lab.lab(['--help'], standalone_mode=False)\n"
        "assert not {'numpy', 'numba', 'scipy', 'plotly', 'loky'} & set(sys.modules)"
    )
    assert (
        "tournament"
        in subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.decode()
    )

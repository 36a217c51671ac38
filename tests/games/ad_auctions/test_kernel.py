import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest
from scipy import stats

import bidhall
import bidhall_games
from bidhall.ad_auctions import ADS, QUERIES, Bid, BidBundle
from bidhall_games import play
from bidhall_games.ad_auctions import kernel
from bidhall_games.ad_auctions.kernel.rng import draw_binomial, draw_hypergeometric
from tests.games.ad_auctions.scripted_agents import ScriptedAgent

DRAW_COUNT = 200_000
METRIC_NAMES = ("impressions", "clicks", "cost", "conversions", "revenue")


def run_python(code, **environment):
    result = subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 0, result.stderr
    return result


@numba.njit
def draw_binomials(trials, probability):
    state, counts = np.uint64(1), np.zeros(DRAW_COUNT, np.int64)
    for draw in range(DRAW_COUNT):
        state, counts[draw] = draw_binomial(trials, probability, state)
    return counts


@pytest.mark.parametrize(
    ("trials", "probability"), [(3, 0.5), (900, 0.01), (1001, 0.01), (21, 0.5), (400, 0.9), (100_000, 0.2)]
)
def test_binomial_draws_match_distribution(trials, probability):
    counts = np.bincount(draw_binomials(trials, probability), minlength=trials + 1)
    cdf_error = counts.cumsum() / DRAW_COUNT - stats.binom.cdf(np.arange(trials + 1), trials, probability)
    assert np.abs(cdf_error).max() < stats.kstwo.isf(0.001, DRAW_COUNT)


def test_hypergeometric_draws_match_distribution():
    state, counts = np.uint64(1), []
    with np.errstate(over="ignore"):
        for _ in range(2000):
            state, count = draw_hypergeometric(6, 12, 10, state)
            counts.append(count)
    assert np.bincount(counts) / 2000 == pytest.approx(stats.hypergeom.pmf(range(7), 12, 6, 10), abs=0.03)


def test_aggregated_searches_match_individual_searches():
    def compute_totals(seed, limit):
        """Return the totals by metric and seat. Any `limit`, even an unreached one, disables aggregation."""
        bundles = [BidBundle({q: Bid(1 + seat, ADS[seat]) for q in QUERIES}, limit) for seat in range(4)]
        seats = [ScriptedAgent(lambda day, bundle=bundle: bundle) for bundle in bundles]
        history = play("ad-auctions", seats, seed, {"days": 3, "warm_up_days": 20}).history
        measures = [history[f"tallies.{name}"].sum(axis=2) for name in METRIC_NAMES]
        return np.sum([*measures, history["accounts.missed_revenue"]], axis=1, dtype=float)

    aggregated, individual = (
        np.array([compute_totals(seed, limit) for seed in range(200)]) for limit in (None, 1e9)
    )
    assert (aggregated != individual).mean() > 0.9
    assert stats.ttest_rel(aggregated, individual).pvalue.min() > 0.001


def test_cache_key_covers_every_kernel_module():
    files = set(Path(kernel.__file__).parent.glob("[!_]*.py"))
    assert files < {Path(module.__file__) for module in kernel.COMPILED_MODULES}


def test_cache_works_in_read_only_install_and_detects_edited_formula(tmp_path):
    for package in (bidhall, bidhall_games):
        shutil.copytree(
            package.__path__[0], tmp_path / package.__name__, ignore=shutil.ignore_patterns("__pyc*")
        )
    # Permissions do not restrict root, but a file at the cache directory's path blocks every user.
    (tmp_path / "bidhall_games/ad_auctions/kernel/__pycache__").touch()

    def play_in_subprocess():
        result = run_python(
            "from bidhall_games import play; print(play('ad-auctions', ['starter'] * 2, 1).scores)",
            PYTHONPATH=str(tmp_path),
            XDG_CACHE_HOME=str(tmp_path / "cache"),
            NUMBA_CACHE_DIR="",
            NUMBA_OPT="0",
        )
        return result.stderr.count("Compiling"), result.stdout

    (compile_count, scores), second_run = play_in_subprocess(), play_in_subprocess()
    assert compile_count == 1
    assert second_run == (0, scores)
    formulas = tmp_path / "bidhall/ad_auctions/formulas.py"
    formulas.write_text(formulas.read_text("utf-8").replace(") / weight", ") / weight / 2"), "utf-8")
    compile_count, changed_scores = play_in_subprocess()
    assert compile_count == 1
    assert changed_scores != scores


def test_only_playing_imports_numba(tmp_path):
    play("ad-auctions", ["baseline"] * 2, seed=1, rules={"days": 2}).save(tmp_path / "game")
    run_python(
        "import sys, os, bidhall.ad_auctions.starter; assert 'numpy' not in sys.modules\n"
        "from bidhall_games import Record; Record.load(os.environ['GAME']).tables()\n"
        "assert 'numba' not in sys.modules",
        GAME=str(tmp_path / "game"),
    )

"""`bidhall lab predictions` and `bidhall lab priors`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bidhall_lab.ad_auctions import GAME
from bidhall_lab.commands.experiment import experiment
from bidhall_lab.commands.options import ArenaOptions, add_arena_options, add_games_option
from bidhall_lab.output import prepare_output_path

if TYPE_CHECKING:
    from bidhall_lab.reports import Report

_RECORDS = click.Path(exists=True, path_type=Path)


@click.command()
@click.argument("names", nargs=-1, metavar="[ESTIMATOR]...")
@click.option(
    "--records", multiple=True, type=_RECORDS, help="Score on this record or directory; repeat for more."
)
@click.option("--agent", help="The agent whose reports are used.  [default: tactex; in records, every seat]")
@click.option(
    "--priors", metavar="FILE", help="A priors file, or 2010, 2009 or none.  [default: the preset's]"
)
@click.option(
    "--noise", multiple=True, type=float, metavar="LEVEL", help="A noise level to study; repeat for more."
)
@add_games_option(20, "The number of new games to play without --records.")
@add_arena_options
@experiment
def predictions(
    names: tuple[str, ...],
    records: tuple[Path, ...],
    agent: str | None,
    priors: str | None,
    noise: tuple[float, ...],
    arena: ArenaOptions,
    **options: Any,
) -> "Report":
    """Score ad-auctions estimators against the hidden state, and compare them with naive estimators.

    An ESTIMATOR is the name of a built-in class (GridBids), file.py:Class or module:Class. By default, all
    built-in estimators are scored.

    With --noise, the arguments are agents, and the result is the profit that each loses as its forecasts get
    noisier.
    """
    from bidhall_lab.ad_auctions.predictions import run_noise_study, scores

    if arena.game not in (None, GAME):
        raise click.UsageError(f"--game is {arena.game}, but this command supports only {GAME}")
    arena = replace(arena, game=GAME)
    if noise:
        if records or agent or priors:
            raise click.UsageError("--noise cannot be combined with --records, --agent or --priors")
        return run_noise_study(names, noise, arena=arena.create_arena(), **options)
    opened_arena = replace(arena, house=arena.house or scores.DEFAULT_HOUSE).create_arena()
    return scores.predictions(names, records, agent=agent, arena=opened_arena, priors=priors, **options)


@click.command()
@click.argument("records", nargs=-1, required=True, type=_RECORDS)
@click.option(
    "--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The file to write."
)
@click.option(
    "--workers", type=click.IntRange(0), metavar="N", help="Worker processes.  [default: one per core]"
)
def priors(records: tuple[Path, ...], out: Path, workers: int | None) -> None:
    """Fit the ad-auctions estimators' priors to records, or to directories of records."""
    from bidhall_lab.ad_auctions.predictions import fit_priors
    from bidhall_workers import Workers

    fitted_priors = fit_priors(records, Workers(workers))
    with prepare_output_path(out):
        fitted_priors.save(out)
    click.echo(f"Wrote the priors of {fitted_priors.games:,} games to {out}.")

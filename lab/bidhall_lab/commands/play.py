"""`bidhall play`: play games in the current process, so that `print` and `breakpoint` work."""

import json
import secrets
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bidhall_lab.commands.options import (
    ArenaOptions,
    add_arena_options,
    add_games_option,
    json_option,
    print_warnings,
    report_agent_errors,
)
from bidhall_lab.output import prepare_output_path

if TYPE_CHECKING:
    from bidhall_games import Record


@click.command()
@click.argument("agents", nargs=-1, required=True, metavar="AGENT...")
@add_arena_options
@add_games_option(1, "The number of games.")
@click.option("--seed", type=int, metavar="S", help="The first game's seed; later games increment it.")
@click.option("--roles", metavar="A,B,...", help="Each seat's role.  [default: assigned by the game]")
@click.option(
    "--save", type=click.Path(path_type=Path), help="A file for a record, or a directory for several."
)
@json_option
def play(
    agents: tuple[str, ...],
    arena: ArenaOptions,
    games: int,
    seed: int | None,
    roles: str | None,
    save: Path | None,
    as_json: bool,
) -> None:
    """Play games on this machine, with built-in agents in the empty seats.

    An AGENT is a file (my_agent.py), a built-in name (baseline) or module:Class, with any parameters after
    it: shade,alpha=0.3. They are seated in the order given.
    """
    from bidhall_lab.scoreboard import Scoreboard
    from bidhall_workers.progress import create_progress_bar

    first_seed = secrets.randbelow(10**6) if seed is None else seed
    seat_roles = [role.strip() for role in roles.split(",")] if roles else None
    with report_agent_errors(as_json):
        game_arena = arena.create_arena(*agents, together=True)
        seated = game_arena.load_all(game_arena.fill([game_arena.load(agent) for agent in agents]))
        scoreboard = Scoreboard(game_arena, [agent.name for agent in seated])
        try:
            with create_progress_bar(games > 1) as progress_bar:
                for game_seed in progress_bar.track(
                    range(first_seed, first_seed + games), games, description="Playing"
                ):
                    record = game_arena.play(seated, game_seed, seat_roles)
                    scoreboard.add_record(record)
                    if save:
                        _save_record(record, save, games)
        except KeyboardInterrupt:
            if not scoreboard.games:
                raise
    if as_json:
        click.echo(json.dumps(scoreboard.to_dict()))
    else:
        scoreboard.print_scores()
    print_warnings(scoreboard.list_warnings())
    if len(scoreboard.games) < games:
        raise click.ClickException(f"stopped after {len(scoreboard.games):,} of {games:,} games")


def _save_record(record: "Record", target: Path, game_count: int) -> None:
    from bidhall_games.record import SUFFIX

    if target.is_dir() or not target.suffix:
        target /= f"{record.game}-{record.seed}{SUFFIX}"
    elif game_count > 1:
        target = target.with_stem(f"{target.stem}-{record.seed}")
    with prepare_output_path(target):
        record.save(target)

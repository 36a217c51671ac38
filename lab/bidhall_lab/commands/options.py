"""The options that the lab's commands and the games' studies share."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bidhall.errors import BidhallError

if TYPE_CHECKING:
    from bidhall.loader import AgentSpec
    from bidhall_lab.arena import Arena

Command = Callable[..., Any]
json_option = click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")


def add_games_option(default: int, help_text: str, minimum: int = 1) -> Callable[[Command], Command]:
    """Return a decorator that adds `--games N` with `default`, `help_text` and `minimum`."""
    count = click.IntRange(minimum)
    return click.option(
        "--games", type=count, default=default, metavar="N", show_default=True, help=help_text
    )


def apply_options(command: Command, *options: Callable[[Command], Command]) -> Command:
    """Apply the decorators `options` to `command`, so that its help lists them in the given order."""
    for option in reversed(options):
        command = option(command)
    return command


@dataclass(frozen=True)
class ArenaOptions:
    """Holds the command-line options that define an arena."""

    game: str | None
    rules: Path | None
    scenario: Path | None
    seats: int | None
    house: tuple[str, ...]

    def create_arena(self, *agents: "AgentSpec", together: bool = False) -> "Arena":
        """Create the arena. `agents` and `together` are passed to `Arena.from_files`."""
        from bidhall_lab.arena import Arena

        return Arena.from_files(**vars(self), agents=agents, together=together)

    def list_rule_arguments(self) -> list[str]:
        """Return the command-line arguments that set the rules."""
        arguments = []
        for option, path in (("--rules", self.rules), ("--scenario", self.scenario)):
            if path:
                arguments += [option, str(path)]
        return arguments


def add_arena_options(command: Command) -> Command:
    """Add the options that define an arena. `command` receives them as `arena`, an `ArenaOptions`."""

    @wraps(command)
    def run_with_arena(**values: Any) -> Any:
        arena = ArenaOptions(*map(values.pop, ("game", "rules", "scenario", "seats", "house")))
        return command(arena=arena, **values)

    path_type = click.Path(path_type=Path)
    return apply_options(
        run_with_arena,
        click.option("--game", help="The game.  [default: the one that the agents play]"),
        click.option(
            "--rules", type=path_type, metavar="FILE", help="Rules or a competition, in TOML or JSON."
        ),
        click.option("--scenario", type=path_type, help="A scenario's file or directory."),
        click.option("--seats", type=int, help="The number of seats.  [default: the game's usual]"),
        click.option("--house", multiple=True, metavar="AGENT", help="Fills empty seats; repeat for a mix."),
    )


@contextmanager
def report_agent_errors(as_json: bool) -> Iterator[None]:
    """Print the traceback of an error in the user's code, and exit with status 1.

    With `as_json`, anything that the block prints goes to standard error.
    """
    try:
        if as_json:
            with _redirect_stdout_to_stderr():
                yield
        else:
            yield
    except (click.ClickException, click.Abort):
        raise
    except (Exception, SystemExit) as error:
        if isinstance(error, BidhallError) and not hasattr(error, "__notes__"):
            raise
        from bidhall_workers.errors import format_user_traceback

        click.echo(format_user_traceback(error), err=True, nl=False)
        sys.exit(1)


def print_warnings(lines: Sequence[str]) -> None:
    """Print `lines` to standard error, where they do not mix with the results."""
    from bidhall.formatting import strip_control_characters

    for line in lines:
        click.echo("\n".join(map(strip_control_characters, line.splitlines())), err=True)


@contextmanager
def _redirect_stdout_to_stderr() -> Iterator[None]:
    saved_stdout = os.dup(1)
    os.dup2(2, 1)  # compiled libraries and child processes bypass `sys.stdout`
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(saved_stdout, 1)
        os.close(saved_stdout)

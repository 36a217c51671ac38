"""The command `bidhall lab train-pacing`."""

import math
from importlib.util import find_spec
from pathlib import Path

import click

from bidhall_lab.commands.options import ArenaOptions, print_warnings, report_agent_errors

_PATH = click.Path(path_type=Path)


@click.command()
@click.argument("method", type=click.Choice(["dqn", "ddpg"], case_sensitive=False))
@click.argument("file", type=click.Path(dir_okay=False, writable=True, path_type=Path))
@click.option(
    "--steps",
    type=click.IntRange(1000, 10**7),
    default=300_000,
    metavar="N",
    show_default=True,
    help="Number of slots to train on.",
)
@click.option(
    "--seed",
    type=click.IntRange(0, 2**31),
    default=0,
    metavar="S",
    show_default=True,
    help="Seed of the training days and the initial weights.",
)
@click.option("--rules", type=_PATH, metavar="FILE", help="Rules or a competition, in TOML or JSON.")
@click.option("--scenario", type=_PATH, metavar="FILE", help="Bid log to train on.")
@click.option(
    "--seats", type=int, default=1, show_default=True, help="Number of seats, including the learner's."
)
@click.option("--house", multiple=True, metavar="AGENT", help="Agent for the other seats. Repeatable.")
def train_pacing(
    method: str,
    file: Path,
    steps: int,
    seed: int,
    rules: Path | None,
    scenario: Path | None,
    seats: int,
    house: tuple[str, ...],
) -> None:
    """Train a pacing agent with Stable-Baselines3, and write it to FILE.

    FILE is an agent (my_dqn.py) or only its weights (dqn.npz). The policy is evaluated ten times during
    training and saved whenever it is the best so far, so an interrupted run keeps its best checkpoint.
    """
    if file.suffix not in (".py", ".npz"):
        raise click.BadParameter(
            f"{file} must end in .py for an agent, or .npz for weights", param_hint="FILE"
        )
    if not find_spec("stable_baselines3"):
        raise click.ClickException("training needs Stable-Baselines3: pip install 'bidhall[train]'")
    from bidhall_lab.learning.export import save_agent
    from bidhall_lab.output import prepare_output_path
    from bidhall_lab.pacing.training import ALGORITHMS, PolicyCheckpoint, train_policy

    best_score = -math.inf

    def save_if_best(checkpoint: PolicyCheckpoint) -> None:
        nonlocal best_score
        print_warnings(
            [f"{checkpoint.steps:>10,} steps: {checkpoint.score:.2f} expected clicks minus jump penalty"]
        )
        if checkpoint.score > best_score:
            best_score = checkpoint.score
            if file.suffix == ".py":
                save_agent(checkpoint.network, ALGORITHMS[method].encoding, file)
            else:
                with prepare_output_path(file):
                    checkpoint.network.save(file)

    with report_agent_errors(as_json=False):
        train_policy(
            method,
            ArenaOptions("pacing", rules, scenario, seats, house).create_arena(),
            steps,
            seed,
            save_if_best,
        )
    click.echo(f"Wrote {file}, which scored {best_score:.2f}.")

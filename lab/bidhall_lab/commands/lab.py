"""`bidhall lab`: the tools for any game, and the studies under the `bidhall.lab_commands` entry point."""

import click

from bidhall.cli import PluginGroup
from bidhall_lab.commands.dataset import dataset
from bidhall_lab.commands.tools import compare, equilibrium, tournament, tune


@click.group(
    cls=PluginGroup, plugins="lab_commands", commands=[tournament, compare, tune, equilibrium, dataset]
)
def lab() -> None:
    """Run thousands of games: tournaments, comparisons, tuning and studies."""

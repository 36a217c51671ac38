"""The `bidhall` command. A subcommand's module imports its heavy dependencies only when it runs."""

import io
import sys
from typing import Any

import click

from bidhall.errors import BidhallError
from bidhall.plugins import get_entry_points
from bidhall.version import __version__


class PluginGroup(click.Group):
    """A group whose commands are the entry points of `bidhall.<plugins>`, loaded when they are needed."""

    def __init__(self, *args: Any, plugins: str, **options: Any) -> None:
        super().__init__(*args, **options)
        self.plugins = plugins

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*self.commands, *get_entry_points(self.plugins).names})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        entries = get_entry_points(self.plugins)
        return entries[cmd_name].load() if cmd_name in entries.names else self.commands.get(cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BidhallError as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=PluginGroup, plugins="commands", context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="bidhall")
def main() -> None:
    """Market games for trading agents. Start with `bidhall new my_agent.py`."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # the console's encoding may lack a character

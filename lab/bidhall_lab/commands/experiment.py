"""The options that all tools and studies of `bidhall lab` share: workers, resuming and output files."""

import hashlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bidhall_lab.commands.options import (
    ArenaOptions,
    Command,
    apply_options,
    json_option,
    print_warnings,
    report_agent_errors,
)
from bidhall_lab.output import prepare_output_path

if TYPE_CHECKING:
    from bidhall_lab.reports import Report

workers_option = click.option(
    "--workers", type=click.IntRange(0), metavar="N", help="Worker processes.  [default: one per core]"
)
cluster_option = click.option("--cluster", metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
_OUTPUT_FILE = click.Path(dir_okay=False, writable=True, path_type=Path)
_OPTIONS = (
    click.option(
        "--seed",
        type=click.IntRange(0, 2**32 - 1),
        default=0,
        metavar="S",
        help="Selects the games.  [default: 0]",
    ),
    workers_option,
    cluster_option,
    click.option(
        "--timeout",
        type=float,
        default=300,
        metavar="SECONDS",
        show_default=True,
        help="Time limit per game.",
    ),
    click.option("--keep", type=_OUTPUT_FILE, help="Cache all results in this file, and reuse them."),
    click.option("--fresh", is_flag=True, help="Start again instead of resuming an interrupted run."),
    click.option("--csv", type=_OUTPUT_FILE, help="Write the raw results as CSV."),
    click.option("--plot", type=_OUTPUT_FILE, help="Write a plot as an HTML file."),
    json_option,
)


def experiment(command: Command) -> Command:
    """Add the shared options to `command`, which receives `seed` and `workers` and returns a `Report`.

    Apply it below `add_arena_options`, if the command uses that. If a game failed, the command writes all of
    its output and then exits with status 1.
    """

    @wraps(command)
    def run_experiment(
        workers: int | None,
        cluster: str | None,
        timeout: float,
        keep: Path | None,
        fresh: bool,
        csv: Path | None,
        plot: Path | None,
        as_json: bool,
        **values: Any,
    ) -> None:
        from bidhall_workers import Workers

        if plot and plot.suffix.lower() not in (".html", ".htm"):
            raise click.BadParameter(f"the file name must end in .html, not {plot.name}", param_hint="--plot")
        for path in filter(None, (csv, plot)):
            _check_writable(path)
        with _open_run_cache(keep, fresh, values) as cache_path:
            pool = Workers(workers, cluster=cluster, timeout=timeout, keep=cache_path)
            with report_agent_errors(as_json), pool:
                report: Report = command(workers=pool, **values)
            if as_json:
                click.echo(report.to_json())
            else:
                report.show(warnings=False)
            arena = values.get("arena")
            print_warnings(
                report.list_warnings(arena.list_rule_arguments() if isinstance(arena, ArenaOptions) else ())
            )
            if pool.resumed:
                print_warnings([f"{pool.resumed:,} results came from an earlier run."])
            if csv:
                report.save_csv(csv)
            if plot:
                report.save_plot(plot)
        if report.has_failures():
            sys.exit(1)

    return apply_options(run_experiment, *_OPTIONS)


@contextmanager
def _open_run_cache(keep: Path | None, fresh: bool, values: dict[str, Any]) -> Iterator[Path]:
    """Yield the path of the result cache: `keep`, or else a file that is deleted when the run completes.

    That file's name is a hash of the working directory, the command and its option `values`.
    """
    invocation = repr((Path.cwd(), click.get_current_context().command_path, sorted(values.items())))
    name = hashlib.sha256(os.fsencode(invocation)).hexdigest()[:16]
    default_path = Path(click.get_app_dir("bidhall", roaming=False), "unfinished", f"{name}.sqlite")
    if fresh:
        _delete_cache(default_path)
    elif not keep and default_path.exists():
        print_warnings(["Resuming an interrupted run. To start again, add --fresh."])
    try:
        yield keep or default_path
    except KeyboardInterrupt:
        print_warnings(["Interrupted. The results so far are cached; run the same command to resume."])
        sys.exit(130)
    _delete_cache(default_path)


def _delete_cache(cache_path: Path) -> None:
    for suffix in ("", "-wal", "-shm"):
        with suppress(OSError):
            Path(f"{cache_path}{suffix}").unlink()


def _check_writable(path: Path) -> None:
    """Raise `LabError` if `path` cannot be written, so that the error precedes the games."""
    existed = path.exists()
    with prepare_output_path(path):
        path.open("ab").close()
    if not existed:
        path.unlink()

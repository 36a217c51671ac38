"""`bidhall serve`: run the server."""

import logging
import os
import signal
import threading
from contextlib import suppress
from pathlib import Path

import click

from bidhall.files import write_secret
from bidhall.urls import ServerAddress
from bidhall_server.cli.options import data_option, database_option

EXIT_TIMEOUT_SECONDS = 8
"""How long the process waits for threads that are blocked on the database, once every game is safe."""


@click.command("serve")
@click.option("--host", default="127.0.0.1", show_default=True, help="0.0.0.0 lets other machines connect.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)
@data_option
@database_option
@click.option(
    "--public-url",
    metavar="URL",
    envvar="BIDHALL_PUBLIC_URL",
    help="The address that students use, with any path prefix, behind a reverse proxy.",
)
@click.option(
    "--max-games", type=click.IntRange(1, 500), default=100, show_default=True, help="Games at once."
)
@click.option(
    "--workers",
    "worker_count",
    type=click.IntRange(1, 500),
    help="Processes that play submissions. [default: one for each core]",
)
@click.option(
    "--cluster",
    "cluster_address",
    metavar="ADDRESS",
    envvar="BIDHALL_CLUSTER",
    help="Play submissions on this Dask scheduler's workers instead.",
)
@click.option(
    "--sandbox-path",
    "sandbox_paths",
    multiple=True,
    type=click.Path(file_okay=False, resolve_path=True),
    help="A directory of runtimes or packages that submissions can read. Repeatable.",
)
@click.option(
    "--sandbox-memory",
    "sandbox_memory_mb",
    metavar="MIB",
    default=1024,
    show_default=True,
    help="The memory limit of one submission.",
)
@click.option("--new-admin-token", is_flag=True, help="Replace the admin token, if it has been lost.")
@click.option(
    "--admin-token-file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write a new admin token to this file, and do not print it.",
)
def run_server(
    host: str,
    port: int,
    data_directory: Path,
    database_url: str | None,
    public_url: str | None,
    max_games: int,
    worker_count: int | None,
    cluster_address: str | None,
    sandbox_paths: tuple[str, ...],
    sandbox_memory_mb: int,
    new_admin_token: bool,
    admin_token_file: Path | None,
) -> None:
    """Run the server. Its first start prints the admin token, once."""
    from bidhall_server.config import ServerConfig
    from bidhall_server.serving import Server, configure_logging, create_listener, get_local_url
    from bidhall_server.state import AppState
    from bidhall_workers.sandbox import SandboxConfig

    hidden_paths = (str(admin_token_file.resolve()),) if admin_token_file else ()
    sandbox = SandboxConfig(sandbox_memory_mb, extra_paths=sandbox_paths, hidden_paths=hidden_paths)
    configure_logging(logging.INFO)
    listener = create_listener(host, port)
    state = AppState(
        ServerConfig(
            data_directory,
            database_url,
            public_url and ServerAddress.from_text(public_url).url,
            max_games,
            worker_count,
            cluster_address,
            sandbox,
        )
    )
    if admin_token_file:
        state.issue_admin_token(
            renew=new_admin_token, save_token=lambda token: write_secret(admin_token_file, f"{token}\n")
        )
    elif token := state.issue_admin_token(renew=new_admin_token):
        click.echo(f"Admin token: {token}\nKeep it: it is stored only as a hash, and is not shown again.")
    server = Server(state, on_games_stopped=lambda: _schedule_exit(int(state.has_lost_lock)))
    # uvicorn raises the signal again after its shutdown. By default that would kill the process before the
    # database is closed.
    signal.signal(signal.SIGTERM, lambda *_: server.request_exit())
    click.echo(f"Serving {state.database} at {get_local_url(listener)}")
    with suppress(KeyboardInterrupt):
        server.serve_socket(listener)
    if state.has_lost_lock:
        raise click.ClickException("another server took over the database, so this one has stopped")


def _schedule_exit(exit_code: int) -> None:
    timer = threading.Timer(EXIT_TIMEOUT_SECONDS, os._exit, [exit_code])
    timer.daemon = True
    timer.start()

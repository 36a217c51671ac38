"""`bidhall view`: show a saved game's replay in the browser."""

import socket
import webbrowser
from contextlib import suppress
from pathlib import Path
from threading import Thread

import click


@click.command("view")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="The port.  [default: any free one]")
@click.option("--browser/--no-browser", default=True, help="Whether to open a browser.  [default: open one]")
def view_record(file: Path, port: int, browser: bool) -> None:
    """Show a saved game in the browser, until Ctrl-C."""
    import uvicorn

    from bidhall_games.record import Record
    from bidhall_server.web.viewer import create_viewer_app

    app = create_viewer_app(Record.load(file), click.format_filename(file.name))
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise click.ClickException(f"cannot listen on port {port}: {error.strerror}") from None
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
    click.echo(f"The replay is at {url} (Ctrl-C to stop)")
    if browser:
        # In a thread, since some browsers block until they are closed.
        Thread(target=webbrowser.open, args=[url], daemon=True).start()
    with suppress(KeyboardInterrupt):
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])

"""The progress bar, which is drawn on standard error in a terminal or a notebook."""

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn


def create_progress_bar(enabled: bool = True) -> Progress:
    """Create a bar that is erased when its `with` block ends. It is never drawn unless `enabled`."""
    console = Console(stderr=True)
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        console=console,
        transient=True,
        refresh_per_second=4,
        disable=not (enabled and (console.is_terminal or console.is_jupyter)),
    )

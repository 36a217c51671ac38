import nbformat
from nbclient import NotebookClient

CELLS = [
    """
import bidhall_lab as lab
from bidhall import parameter
from haggle.starter import Yielder

MIN_MARGIN = 2.0

class CellAgent(Yielder):
    margin = parameter(20.0, 0.0, 40.0)

    def act(self, turn):
        self.margin = max(self.margin, MIN_MARGIN)
        return super().act(turn)
""",
    """
with lab.Workers(1, keep="cache") as workers:
    options = {"generations": 2, "population": 4, "games": 2, "fresh_games": 4}
    tuned = lab.tune("haggle", CellAgent, workers=workers, **options)
    reports = [
        tuned,
        lab.tournament("haggle", [CellAgent, tuned.winner], 4, learn=True, workers=workers),
        lab.equilibrium("haggle", [CellAgent, "yielder"], 4, workers=workers),
        lab.compare(lab.Arena("haggle", house=[CellAgent]), CellAgent, "yielder", 4, workers=workers),
    ]
assert not any(report.failures for report in reports)
reports[1]
""",
    """
def count_cache_hits():
    workers = lab.Workers(0, keep="cache")
    lab.compare(lab.Arena("haggle", house=[CellAgent]), CellAgent, "yielder", 4, workers=workers)
    return workers.resumed

assert count_cache_hits() == 8
MIN_MARGIN = 3.0
assert count_cache_hits() == 0
""",
]


def test_tools_accept_class_defined_in_notebook():
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)))
    NotebookClient(notebook, kernel_name="python3", timeout=240).execute()
    assert "haggle, 4 games" in str(notebook.cells[1].outputs)

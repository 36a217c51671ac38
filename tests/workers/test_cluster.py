import shutil
import socket
import sys
from pathlib import Path

import pytest
from distributed import LocalCluster

from bidhall_games import Seating
from bidhall_lab import Arena, Workers, tournament
from bidhall_workers import backends
from bidhall_workers.errors import WorkerError

# In one game, once, the agent kills its parent Dask worker. In two others, it exits or hangs.
FAULTY_ACT_BODY = """\
fault = FAULTS.get(self.setup.seed)
if fault == 'kill' and os.environ.get('ON_CLUSTER') and not os.path.exists(MARKER_PATH):
    open(MARKER_PATH, 'w').close()
    psutil.Process().parent().kill()
    time.sleep(60)
if fault == 'exit': os._exit(3)
if fault == 'hang': time.sleep(60)
self.margin = parameters.MARGIN"""


@pytest.fixture
def cluster(haggle_installed):
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(
        n_workers=2, threads_per_worker=1, env={"ON_CLUSTER": "1"}, **loopback
    ) as local_cluster:
        yield local_cluster


def test_cluster_gives_local_results_when_worker_is_killed(cluster, write_haggle_agent, monkeypatch):
    faults_by_seed = {
        Seating(seed, []).agent_seed(seat): fault
        for seed, fault in [(20, "kill"), (30, "exit"), (40, "hang")]
        for seat in (0, 1)
    }
    marker_path = str(Path("killed").resolve())
    module_code = f"import psutil, parameters\nFAULTS, MARKER_PATH = {faults_by_seed}, {marker_path!r}"
    file = write_haggle_agent("student/agent.py", FAULTY_ACT_BODY, module_code)
    Path("student/parameters.py").write_text("MARGIN = 17")
    monkeypatch.delitem(sys.modules, "parameters", raising=False)
    agents = Arena("haggle").load_all([file, "yielder"])
    local = tournament("haggle", agents, 60, workers=Workers(1, timeout=1))

    workers = Workers(cluster=cluster.scheduler_address, timeout=1)
    with workers.track_progress("Playing"):
        shutil.rmtree("student")  # as on another machine
        remote = tournament("haggle", agents, 60, workers=workers)
    assert Path("killed").exists()
    assert remote.data() == local.data()
    assert [(game.fixture.seed, game.failure.kind) for game in remote.failures] == [
        (30, "crash"),
        (40, "timeout"),
    ]


def test_unreachable_scheduler_raises_worker_error(monkeypatch):
    monkeypatch.setattr(backends, "CONNECT_TIMEOUT_SECONDS", 0.2)
    with socket.socket() as unused_socket:
        unused_socket.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused_socket.getsockname()[1]}"
        with pytest.raises(WorkerError, match=f"cannot connect to a Dask scheduler at {address}"):
            list(Workers(cluster=address).map(abs, [1]))

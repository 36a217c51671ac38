"""The Compose file, without a Docker engine: Compose checks it, and its commands run as local processes."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from bidhall import Client
from bidhall_workers.job_runner import JobRunner
from bidhall_workers.sandbox import SandboxConfig, check_sandbox
from harness.servers import find_free_port
from harness.waiting import TIMEOUT_SECONDS, wait_until
from tests.conftest import ROOT, new_postgresql, skip_or_fail
from tests.support.sandbox import require_sandbox

AGENT_SOURCE = """
from bidhall.ad_auctions import Agent, Bid, BidBundle

class Mine(Agent):
    def act(self, turn):
        return BidBundle({"*:*": Bid(0.777)})
"""


@pytest.fixture
def config(tmp_path):
    """Return the file as `docker compose config` resolves it, with every profile and `AGENT_FILE` set."""
    candidates = [
        command for command in (["docker-compose"], ["docker", "compose"]) if shutil.which(command[0])
    ]
    installed = [
        command
        for command in candidates
        if not subprocess.run([*command, "version"], capture_output=True, check=False).returncode
    ]
    if not installed:
        skip_or_fail("Docker Compose is not installed")
    (tmp_path / "mine.py").write_text(AGENT_SOURCE)
    environment = os.environ | {"AGENT_FILE": str(tmp_path / "mine.py"), "COMPOSE_PROFILES": "worker"}
    return json.loads(
        subprocess.check_output([*installed[0], "config", "--format", "json"], cwd=ROOT, env=environment)
    )


@pytest.fixture
def services(config):
    return config["services"]


def test_only_server_publishes_port_and_only_on_loopback(services):
    ports = [
        (name, port["host_ip"]) for name, service in services.items() for port in service.get("ports", [])
    ]
    assert ports == [("server", "127.0.0.1")]
    assert services["database"]["network_mode"] == "none"
    services_with_secrets = {
        name
        for name, service in services.items()
        for volume in service.get("volumes", [])
        if volume["source"] in ("secrets", "socket")
    }
    assert services_with_secrets == {"database", "server", "setup"}


def test_worker_is_optional_isolated_and_alone_in_having_sandbox_rights(config, services):
    def list_services(predicate):
        return {name for name, service in services.items() if predicate(service)}

    assert list_services(lambda service: service.get("profiles") == ["worker"]) == {"scheduler", "worker"}
    assert list_services(lambda service: "cluster" in service.get("networks", {})) == {
        "scheduler",
        "server",
        "worker",
    }
    assert config["networks"]["cluster"]["internal"]
    for service in (services["scheduler"], services["worker"]):
        assert (list(service["networks"]), service["cap_drop"]) == (["cluster"], ["ALL"])
        assert not {"environment", "privileged", "cap_add"} & service.keys()
    assert [volume["source"] for volume in services["worker"]["volumes"]] == ["worker-cache"]
    assert list_services(lambda service: "unconfined" in str(service.get("security_opt"))) == {"worker"}
    rights = {f"{name}=unconfined" for name in ("seccomp", "apparmor", "systempaths")}
    assert rights <= set(services["worker"]["security_opt"])
    assert f" AS {services['worker']['build']['target']}\n" in (ROOT / "Dockerfile").read_text()


def test_worker_commands_run_sandbox_as_local_processes(services, tmp_path):
    require_sandbox()
    port = str(find_free_port())

    def translate_value(text):
        return (
            text.replace("8786", port).replace("0.0.0.0", "127.0.0.1").replace("//scheduler", "//127.0.0.1")
        )

    with ExitStack() as stack:
        # `dask` is a module too, wherever its script was installed.
        for name, options in (("scheduler", []), ("worker", ["--no-nanny", "--host", "127.0.0.1"])):
            command = [sys.executable, "-m", *map(translate_value, services[name]["command"]), *options]
            stack.callback(stack.enter_context(subprocess.Popen(command, cwd=tmp_path)).kill)
        address = translate_value(services["server"]["environment"]["BIDHALL_CLUSTER"])
        runner = stack.enter_context(closing(JobRunner(cluster=address)))
        wait_until(lambda: runner.submit_job(abs, 1, None).exception() is None)
        assert "numpy" in runner.submit_job(check_sandbox, SandboxConfig(), None).result().packages


def replace_mount_path(text, service, volumes_directory):
    """Replace a container path of `service` at the start of `text` with its path on this machine."""
    mounts = {"/app": ROOT} | {
        volume["target"]: volume["source"]
        if volume["type"] == "bind"
        else volumes_directory / volume["source"]
        for volume in service.get("volumes", [])
    }
    target = next((target for target in sorted(mounts, reverse=True) if text.startswith(target)), None)
    return text if target is None else f"{mounts[target]}{text.removeprefix(target)}"


def test_service_commands_play_game_as_local_processes(services, tmp_path):
    port = str(find_free_port())

    def translate_value(text, service):
        text = text.replace("8000", port).replace("0.0.0.0", "127.0.0.1").replace("//server", "//127.0.0.1")
        text = text.replace("//scheduler:8786", "//127.0.0.1:0")  # the worker profile is not started
        return replace_mount_path(text, service, tmp_path)

    def start_service(name, command=None):
        """Run the service `name` as a local process, with a local port, database and volumes."""
        service = services[name]
        program, *arguments = (translate_value(text, service) for text in command or service["command"])
        environment = {
            key: database if key == "BIDHALL_DATABASE" else translate_value(value, service)
            for key, value in service["environment"].items()
        }
        program = shutil.which(program, path=Path(sys.executable).parent)
        process = stack.enter_context(
            subprocess.Popen([program, *arguments], env=os.environ | environment, cwd=tmp_path)
        )
        stack.callback(process.kill)
        return process

    with new_postgresql() as database, ExitStack() as stack:
        start_service("server")
        wait_until((tmp_path / "secrets/admin-token").exists)
        health_check = services["server"]["healthcheck"]["test"][1:]
        wait_until(lambda: start_service("server", health_check).wait(TIMEOUT_SECONDS) == 0)
        assert start_service("setup").wait(TIMEOUT_SECONDS) == 0
        agents = [
            start_service(name)
            for name in services.keys() - {"database", "server", "setup", "scheduler", "worker"}
        ]
        client = stack.enter_context(Client(f"http://127.0.0.1:{port}", ""))
        game = wait_until(lambda: next(client.games(status="finished"), None))
        seats = [(seat["house"], seat["absent"], seat["missed_turns"]) for seat in game["seats"]]
        assert seats == [(False, False, 0)] * 8
        assert client.seat(game["id"], 0)["turns"][0]["bid"] == 0.777
        assert start_service("setup").wait(TIMEOUT_SECONDS) == 0
        assert [agent.poll() for agent in agents] == [None] * 8

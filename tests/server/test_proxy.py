"""The documented nginx configuration: TLS, under a path prefix."""

import re
import shutil
import socket
import ssl
import subprocess
from contextlib import closing

import httpx
import pytest
import trustme

from bidhall import Client
from bidhall.errors import ConnectError
from harness.servers import ThreadServer, find_free_port
from harness.waiting import TIMEOUT_SECONDS, wait_until
from tests.conftest import ROOT, skip_or_fail


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def write_certificates(directory):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(directory / "authority.pem")
    certificate = authority.issue_cert("127.0.0.1")
    certificate.cert_chain_pems[0].write_to_path(directory / "certificate.pem")
    certificate.private_key_pem.write_to_path(directory / "key.pem")


def write_nginx_config(directory, port, upstream_url):
    """Write the documented configuration with a local `port`, and all of its files in `directory`."""
    server_block = (
        (ROOT / "deploy/nginx.conf")
        .read_text("utf-8")
        .replace("listen 443", f"listen 127.0.0.1:{port}")
        .replace("/etc/ssl/bidhall", directory.as_posix())
        .replace("http://127.0.0.1:8000", upstream_url)
    )
    modules = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temp_paths = "".join(f"{module}_temp_path {module};" for module in modules)
    (directory / "nginx.conf").write_text(
        f"daemon off; master_process off; pid pid; events {{}} http {{access_log off;{temp_paths}\n"
        f"{server_block}}}"
    )


@pytest.mark.parametrize("strips_prefix", [False, True])
def test_agents_staff_and_pages_work_through_nginx(tmp_path, monkeypatch, strips_prefix):
    if not (nginx := shutil.which("nginx")):
        skip_or_fail("nginx is not installed")
    write_certificates(tmp_path)
    port = find_free_port()
    url = f"https://127.0.0.1:{port}/bidhall"
    with closing(ThreadServer(tmp_path, public_url=url)) as server:
        write_nginx_config(tmp_path, port, f"{server.url}/" if strips_prefix else server.url)
        proxy = server.cleanup.enter_context(
            subprocess.Popen([nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"])
        )
        server.cleanup.callback(proxy.kill)
        wait_until(lambda: is_listening(port))
        server.create_competition()
        server.add_teams("A")
        with pytest.raises(ConnectError, match=r"the certificate of .* is not trusted"):
            server.connect_agent("A", server=url).result(TIMEOUT_SECONDS)

        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
        assert len(server.connect_agent("A", server=url, practice=True).result(TIMEOUT_SECONDS)) == 1
        with Client(url, server.token) as staff:
            assert f"--server {url} --token" in staff.post("/teams", names=["B"])["mail_merge"]
        with httpx.Client(
            verify=ssl.create_default_context(cafile=tmp_path / "authority.pem"), trust_env=False
        ) as browser:
            links = re.findall(r'(?:href|src)="(/[^"]*)"', browser.get(f"{url}/").text)
            assert len(links) > 3
            for link in links:
                assert link.startswith("/bidhall/")
                assert browser.get(f"https://127.0.0.1:{port}{link}").status_code < 400

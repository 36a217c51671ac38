"""Adding the pages to an application."""

from fastapi import FastAPI

from bidhall_server.services.container import Services
from bidhall_server.web import api_docs, auth, competitions, console, games, projector, submissions, teams
from bidhall_server.web.assets import mount_static_files
from bidhall_server.web.broadcast import Broadcaster


def add_pages(app: FastAPI, services: Services) -> None:
    app.state.broadcaster = Broadcaster(services)
    for module in (competitions, projector, games, teams, submissions, auth, console, api_docs):
        app.include_router(module.router, include_in_schema=False)
    mount_static_files(app)

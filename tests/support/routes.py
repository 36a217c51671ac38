"""The route table of a running server, for tests that must cover every route."""

import itertools
import re

from fastapi.routing import iter_route_contexts


def iter_routes(server):
    """Yield every HTTP and WebSocket route of the `ThreadServer` `server`."""
    return iter_route_contexts(server.uvicorn.config.app.routes)


def list_operations(server):
    """Return the method and path template of every HTTP route, including pages."""
    return sorted(
        {(method, route.path_format) for route in iter_routes(server) for method in route.methods or ()}
    )


def expand_path(template, values):
    """Yield `template` with each combination of its parameters' `values`, which are lists by name."""
    names = re.findall(r"{(\w+)}", template)
    for combination in itertools.product(*(values[name] for name in names)):
        yield template.format(**dict(zip(names, combination, strict=True)))

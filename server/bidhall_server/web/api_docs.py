"""The REST API's reference, rendered from its OpenAPI schema."""

from collections import defaultdict

from fastapi import APIRouter, Request, Response

from bidhall_server.dependencies import OptionalPrincipal, ServerUrl
from bidhall_server.web.rendering import render_page

router = APIRouter()


@router.get("/api/docs")
def show_api_docs(request: Request, _: OptionalPrincipal, server_url: ServerUrl) -> Response:
    schema, operations_by_tag = request.app.openapi(), defaultdict(list)
    for path, methods in schema["paths"].items():
        for method, operation in methods.items():
            operations_by_tag[operation["tags"][0]].append((method.upper(), path, operation))
    models = schema["components"]["schemas"]
    return render_page(request, "api_docs.html", url=server_url, by_tag=operations_by_tag, models=models)

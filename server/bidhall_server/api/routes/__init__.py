"""The routes. A function's name is its OpenAPI operation id, unless the route sets one."""

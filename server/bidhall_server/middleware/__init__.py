"""ASGI middleware, one concern to a module. `create_app` sets their order."""

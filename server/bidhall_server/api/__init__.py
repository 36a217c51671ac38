"""The REST API. A route parses its request, calls a service and formats the result."""

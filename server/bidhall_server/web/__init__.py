"""The web pages. A page parses its request, calls services and renders a template."""

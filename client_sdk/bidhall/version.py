"""The version of bidhall, in a module of its own so that any module can import it without a cycle."""

__version__ = "0.1.0"

"""The Alembic revisions that build and upgrade the server's database."""

"""The database: its models, migrations, lock, backups and game queries."""

"""`bidhall admin`: everything that the staff do, through the REST API."""

from bidhall.cli.admin import accounts, competitions, results, rosters, stages, submissions
from bidhall.cli.admin.group import admin

__all__ = ["accounts", "admin", "competitions", "results", "rosters", "stages", "submissions"]

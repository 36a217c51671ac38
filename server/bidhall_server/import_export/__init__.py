"""Roster import and gradebook export."""

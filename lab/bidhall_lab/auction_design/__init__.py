"""Offline auction design: the sample-complexity study, and reserve recommendation from a seller's data."""

"""Offline tools for winner determination: solving and generating CATS files, and the hardness study."""

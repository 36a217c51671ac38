"""TacTex and its three optimisers: for one query, for one day, and for several days."""

from bidhall_agents.ad_auctions.tactex.agent import TacTex
from bidhall_agents.ad_auctions.tactex.days import MultiDay, SingleDay
from bidhall_agents.ad_auctions.tactex.queries import QueryAnalyser, QueryOptions

__all__ = ["MultiDay", "QueryAnalyser", "QueryOptions", "SingleDay", "TacTex"]

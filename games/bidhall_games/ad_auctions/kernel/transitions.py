"""The users' state transitions from one day to the next."""

from bidhall_games.ad_auctions.kernel.inlining import mark_inlined
from bidhall_games.ad_auctions.kernel.rng import draw_binomial
from bidhall_games.ad_auctions.market import Market
from bidhall_games.ad_auctions.users import GROUP_STATES, TRANSACTED_GROUP


@mark_inlined
def apply_transitions(market: Market, step: int) -> None:
    """Move buyers to T, and all other users by the transition table. `step` 0 is the warm-up's first day."""
    for product in range(len(market.users)):
        users, state = market.users[product], market.transition_seeds[step, product]
        buyer_count = market.constants[0].users
        for group in range(len(users)):
            market.state_counts[GROUP_STATES[group]] += users[group]
            buyer_count -= users[group]
            users[group] = 0
        users[TRANSACTED_GROUP] = buyer_count
        for source in range(len(market.state_counts)):
            probabilities = market.transitions[int(market.bursts[step, product]), source]
            for group in range(len(users)):
                state, moved_count = draw_binomial(market.state_counts[source], probabilities[group], state)
                users[group] += moved_count
                market.state_counts[source] -= moved_count

"""One query's auction: ranking, slot allocation, prices and impression counts.

An auction runs at the start of the day, and again only when a seat reaches a spend limit.
"""

from bidhall.ad_auctions.formulas import click_probability, price_per_click
from bidhall.ad_auctions.rules import MAX_SLOTS
from bidhall_games.ad_auctions.kernel.inlining import mark_inlined
from bidhall_games.ad_auctions.kernel.rng import RngState, draw_hypergeometric, draw_uniform_pair
from bidhall_games.ad_auctions.market import NO_CUTOFF, Market, StructuredArray


@mark_inlined
def compute_score(market: Market, offers: StructuredArray, seat: int, query: int) -> float:
    return float(market.seats[seat].weight[query] * offers[seat, query].bid)


@mark_inlined
def rank_seats(market: Market, offers: StructuredArray, query: int, state: RngState) -> RngState:
    """Sort the seats by their score on `query`. They are shuffled first, so ties are broken at random."""
    ranking = market.rankings[query]
    for seat in range(len(ranking)):
        state, draw, _ = draw_uniform_pair(state)
        index = int(draw * (seat + 1))
        ranking[seat] = ranking[index]
        ranking[index] = seat
    for end in range(1, len(ranking)):
        seat, index = ranking[end], end
        while index and compute_score(market, offers, ranking[index - 1], query) < compute_score(
            market, offers, seat, query
        ):
            ranking[index] = ranking[index - 1]
            index -= 1
        ranking[index] = seat
    return state


@mark_inlined
def apply_limits(
    market: Market, offers: StructuredArray, metrics: StructuredArray, seat: int, total_limit: float
) -> None:
    """Remove `seat` from each auction in which its bid is not below its remaining budget."""
    advertiser = market.seats[seat]
    advertiser.highest_bid = 0.0
    for query in range(len(market.auctions)):
        offer, query_metrics, auction = offers[seat, query], metrics[seat, query], market.auctions[query]
        if query_metrics.cutoff != NO_CUTOFF:
            continue
        if offer.bid < min(offer.limit - query_metrics.cost, total_limit - advertiser.spent):
            advertiser.highest_bid = max(advertiser.highest_bid, offer.bid)
        else:
            query_metrics.cutoff = auction.searches
            auction.stale = True


@mark_inlined
def run_auction(market: Market, offers: StructuredArray, metrics: StructuredArray, query: int) -> None:
    """Allocate and price the slots of `query` for the day's remaining searches."""
    constants, auction = market.constants[0], market.auctions[query]
    segment = market.segments[query, auction.segment_count]
    shown = promoted = 0
    reserve = 0.0
    is_previous_priced = True
    for seat in market.rankings[query]:
        if metrics[seat, query].cutoff != NO_CUTOFF:
            continue
        score = compute_score(market, offers, seat, query)
        if not is_previous_priced:
            previous_advertiser = market.seats[auction.seat[shown - 1]]
            auction.price[shown - 1] = price_per_click(score, reserve, previous_advertiser.weight[query])
        if shown == constants.slots or score < auction.regular_reserve:
            break
        reserve = auction.regular_reserve
        if shown < constants.promoted_slots and score >= auction.promoted_reserve:
            reserve = auction.promoted_reserve
            promoted += 1
        auction.seat[shown] = segment.seat[shown] = seat
        auction.price[shown] = price_per_click(0.0, reserve, market.seats[seat].weight[query])
        is_previous_priced = False
        shown += 1
    segment.start, segment.shown, segment.promoted = auction.searches, shown, promoted
    auction.shown = shown
    auction.segment_count += 1
    auction.stale = False
    for searcher in range(market.first_searcher[query], market.first_searcher[query + 1]):
        _compute_click_probabilities(market, offers, searcher, promoted)


@mark_inlined
def _compute_click_probabilities(market: Market, offers: StructuredArray, index: int, promoted: int) -> None:
    """Compute the distribution of searcher `index`'s first click, so that one draw selects the slot."""
    constants, searcher = market.constants[0], market.searchers[index]
    auction = market.auctions[searcher.query]
    read_probability, cumulative_probability = 1.0, 0.0
    for slot in range(MAX_SLOTS):
        if slot < auction.shown:
            seat = auction.seat[slot]
            ad = offers[seat, searcher.query].ad
            probability = click_probability(
                market.seats[seat].effect[searcher.query],
                constants.targeting[(ad != 0) + (ad == searcher.product + 1)],
                constants.promotion_bonus if slot < promoted else 1.0,
            )
            searcher.click[slot] = probability
            cumulative_probability += read_probability * probability
            searcher.unclicked[slot] = read_probability * (1 - probability)
            read_probability *= (1 - probability) * auction.continuation
        searcher.first_click[slot] = cumulative_probability
    searcher.any_click = cumulative_probability


@mark_inlined
def count_impressions(market: Market, metrics: StructuredArray, query: int, state: RngState) -> RngState:
    """Sum the impressions of `query` over the day's segments, and sample the searches that showed an ad."""
    auction, segments = market.auctions[query], market.segments[query]
    segments[auction.segment_count].start = auction.searches
    # Seats never re-enter, so all searches that showed an ad precede those that showed none.
    nonempty_count = 0
    while nonempty_count < auction.segment_count and segments[nonempty_count].shown:
        nonempty_count += 1
    remaining_searches = segments[nonempty_count].start
    remaining_samples = min(market.constants[0].position_sample or remaining_searches, remaining_searches)
    for index in range(nonempty_count):
        segment = segments[index]
        searches = segments[index + 1].start - segment.start
        state, sampled = draw_hypergeometric(searches, remaining_searches, remaining_samples, state)
        remaining_searches -= searches
        remaining_samples -= sampled
        for slot in range(segment.shown):
            query_metrics = metrics[segment.seat[slot], query]
            query_metrics.impressions += searches
            query_metrics.promoted_impressions += searches * (slot < segment.promoted)
            query_metrics.position_sum += searches * (slot + 1)
            query_metrics.sampled += sampled
            query_metrics.sampled_position_sum += sampled * (slot + 1)
    return state

"""Check that every pair of teams meets in `games_to_meet` games, and time a large schedule.

python benchmarks/schedules.py
"""

import itertools
import math
import time

from bidhall_games.schedule import count_rounds, create_schedule, games_to_meet

CAPACITIES = ["low"] * 2 + ["medium"] * 4 + ["high"] * 2


def count_unmet_pairs(team_count: int, seat_count: int) -> int:
    """Count the pairs of teams that share no game in a schedule of `games_to_meet` games each."""
    game_count = games_to_meet(team_count, seat_count)
    matches = create_schedule(team_count, seat_count, game_count, (), seed=team_count)
    games = (sorted(team for team in match.entrants if team is not None) for match in matches)
    met_pairs = {pair for teams in games for pair in itertools.combinations(teams, 2)}
    return math.comb(team_count, 2) - len(met_pairs)


def main() -> None:
    cases = {(team_count, 8) for team_count in [*range(2, 65), *range(100, 401, 100)]}
    cases |= set(itertools.product([*range(2, 34), 48, 100], (2, 3, 4, 6, 12, 16)))
    failed_cases = [case for case in sorted(cases) if count_unmet_pairs(*case)]
    print(f"{len(cases)} sizes; those in which a pair never met: {failed_cases}")
    start_time = time.process_time()
    matches = create_schedule(400, 8, 100, CAPACITIES, seed=1)
    print(
        f"400 teams, 100 games each: {time.process_time() - start_time:.1f} s, {count_rounds(matches)} rounds"
    )


if __name__ == "__main__":
    main()

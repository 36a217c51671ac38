import pytest
from gymnasium.utils.env_checker import check_env

from bidhall_lab import Arena
from bidhall_lab.learning.single import GymEnv
from tests.games.negotiation.support import RENTAL_SCENARIO, SIDES


def test_environment_passes_gymnasium_check():
    check_env(GymEnv(Arena("negotiation", {"rounds": 20})), skip_render_check=True)


@pytest.mark.parametrize(
    ("control", "expected_target", "expected_score"), [(1, 1, 0.25), (0, 0.625, 0.7), (-1, 0.25, 0.4)]
)
def test_control_sets_target_utility(control, expected_target, expected_score):
    """The best own outcome is below the opponent's reservation value, so a target of 1 gives no deal."""
    arena = Arena("negotiation", {"scenario": RENTAL_SCENARIO, "rounds": 50}, house=["linear"])
    environment = GymEnv(arena)
    observation, _ = environment.reset(seed=0, options={"seat": 0, "roles": SIDES})
    assert observation == pytest.approx([0, 1 / 51, 1, 0, 0, 1, 0.25, 1])
    steps = [environment.step([control])]
    assert steps[0][0][5] == expected_target
    while not steps[-1][2]:
        steps.append(environment.step([control]))
    assert sum(step[1] for step in steps) == pytest.approx(expected_score)

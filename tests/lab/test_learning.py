import importlib.util
import runpy
from contextlib import closing

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test, parallel_seed_test

from bidhall import load_agent
from bidhall_agents.ad_auctions.encoding import AdEncoding
from bidhall_agents.policy import Network, PolicyAgent
from bidhall_games import play, verify
from bidhall_lab import Arena
from bidhall_lab.errors import LabError
from bidhall_lab.learning.export import network_of, save_agent
from bidhall_lab.learning.parallel import ParallelEnv
from bidhall_lab.learning.single import GymEnv
from harness.servers import ThreadServer
from harness.waiting import TIMEOUT_SECONDS
from tests.conftest import ROOT, skip_or_fail

for_each_game = pytest.mark.parametrize("game", ["ad-auctions", "haggle"])


def create_short_arena(game):
    return Arena(game, {"days": 12} if game == "ad-auctions" else {})


def create_random_network(encoding):
    rng = np.random.default_rng(0)
    shapes = [(8, encoding.observation_size), (encoding.action_size, 8)]
    layers = []
    for shape in shapes:
        weights, biases = rng.normal(0, 0.3, shape), rng.normal(0, 0.3, shape[0])
        layers.append((weights.astype("f4"), biases.astype("f4"), "tanh"))
    return Network(layers)


@for_each_game
@pytest.mark.filterwarnings("error")
def test_gymnasium_checks_pass(game):
    check_env(gymnasium.make("bidhall/Game-v0", arena=create_short_arena(game)).unwrapped)


@for_each_game
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("learners", [None, [1]])
def test_pettingzoo_checks_pass(game, learners):
    parallel_api_test(ParallelEnv(create_short_arena(game), learners=learners))
    parallel_seed_test(lambda: ParallelEnv(create_short_arena(game), learners=learners))


@for_each_game
def test_saved_policy_reproduces_training_episode(game):
    env = GymEnv(create_short_arena(game))
    network = create_random_network(env.encoding)
    training_observations, total_reward, terminated = [env.reset(seed=3, options={"seat": 1})[0]], 0, False
    while not terminated:
        observation, reward, terminated, _, info = env.step(network(training_observations[-1]))
        training_observations.append(observation)
        total_reward += reward

    save_agent(network, env.encoding, "trained.py")
    agent, agent_observations = load_agent(game, "trained.py")(), []
    saved_policy = agent.policy
    agent.policy = lambda observation: agent_observations.append(observation) or saved_policy(observation)
    record = play(game, [env.arena.house[0], agent], 3, env.arena.rules, seats=env.arena.seats)
    assert np.array_equal(agent_observations, training_observations[:-1])
    assert not record.list_differences(env.record())
    assert info["score"] == record.scores[1] == pytest.approx(total_reward / env.encoding.reward_scale)


def test_saved_policy_plays_same_actions_live(tmp_path):
    env = GymEnv(create_short_arena("ad-auctions"))
    save_agent(network := create_random_network(env.encoding), env.encoding, "trained.py")
    with closing(ThreadServer(tmp_path / "data")) as server:
        server.create_competition(game="ad-auctions", rules=env.arena.rules)
        server.add_teams("A")
        server.connect_agent("A", "trained.py", practice=True, games=1).result(TIMEOUT_SECONDS)
        live_record = server.get_record(1)
    seat, terminated = live_record.names.index("A"), False
    observation, _ = env.reset(seed=live_record.seed, options={"seat": seat, "roles": live_record.roles})
    while not terminated:
        observation, _, terminated, _, _ = env.step(network(observation))
    assert env.record().actions() == live_record.actions()


def test_parallel_episode_equals_local_game():
    class ConstantPolicyAgent(PolicyAgent):
        ENCODING = AdEncoding

        def policy(self, observation):
            return np.full(17, 5.0)

    env = ParallelEnv(create_short_arena("ad-auctions"))
    env.reset(seed=2)
    while env.agents:
        env.step(dict.fromkeys(env.agents, np.ones(17)))
    assert env.record().scores == play("ad-auctions", [ConstantPolicyAgent] * 8, 2, env.arena.rules).scores


def test_invalid_action_forfeits_turn_or_raises():
    env = ParallelEnv("haggle")
    with pytest.raises(LabError, match=r"call reset\(\) first"):
        env.step({})
    env.reset(seed=0)
    with pytest.raises(ValueError, match=r"the shape \(1,\), not \(2,\)"):
        env.step({"seat_0": [0, 0]})
    assert "the price is NaN" in env.step({"seat_0": [np.nan]})[4]["seat_0"]["refused"]
    while env.agents:
        env.step({})
    assert len(env.record().faults) == 10 and not verify(env.record())
    with pytest.raises(LabError, match="the episode has finished"):
        env.step({})


def test_stable_baselines_example_exports_working_agent():
    if not importlib.util.find_spec("stable_baselines3"):
        skip_or_fail("Stable-Baselines3 is not installed (pip install 'bidhall[train]')")
    import stable_baselines3 as sb3

    runpy.run_path(str(ROOT / "examples" / "lab" / "train_ppo.py"))["train"]("trained.py", 1)
    assert not play("ad-auctions", ["trained.py"], seats=8).faults
    for algorithm in (sb3.SAC, sb3.TD3):
        model = algorithm("MlpPolicy", GymEnv("haggle"), buffer_size=1)
        observation = model.observation_space.sample()
        expected = model.predict(observation, deterministic=True)[0]
        assert network_of(model)(observation) == pytest.approx(expected, abs=1e-4)

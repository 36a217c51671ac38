import json

import pytest
from click.testing import CliRunner
from jsonschema import Draft202012Validator

from bidhall import load_agent
from bidhall.ad_auctions import MESSAGES
from bidhall.cli import main
from bidhall.errors import ActionError
from bidhall.protocol import encode
from bidhall.schemas import build_schema
from bidhall_games import Referee, list_game_names
from bidhall_games.base import get_game_type
from bidhall_games.record import Player

SHORT_RULES = {
    "ad-auctions": {"days": 5},
    "auction-design": {"rounds": 3, "samples": [3, 30]},
    "winner-determination": {"rounds": 3, "bids": 30},
}


def collect_messages(game):
    """Yield the name and value of each message in one game among starters."""
    game_type = get_game_type(game)
    players = [Player(f"seat {seat}", "starter") for seat in range(2)]
    referee = Referee(game_type, players, 1, SHORT_RULES.get(game, {}))
    agents = [load_agent(game, "starter")() for _ in players]
    for agent, setup in zip(agents, referee.setups, strict=True):
        agent.start(setup)
        yield "setup", setup
    while referee.turns:
        for seat, turn in referee.turns.items():
            action = game_type.messages.check(agents[seat].act(turn), referee.setups[seat], turn)
            referee.submit_action(seat, action)
            yield from [("turn", turn), ("action", action)]
        referee.close_turn()
    yield "result", referee.result(0)


@pytest.mark.parametrize("game", list_game_names())
def test_real_messages_validate_only_as_their_own_type(game):
    schema = build_schema(game)
    Draft202012Validator.check_schema(schema)
    validator = Draft202012Validator(schema)
    examples = {}
    for name, message in collect_messages(game):
        examples[name] = json.loads(encode(message))
        validator.validate({name: examples[name]})
    assert list(examples) == list(schema["properties"]) == ["setup", "turn", "action", "result"]
    for name, example in examples.items():
        assert [other for other in examples if validator.is_valid({other: example})] == [name]


@pytest.mark.parametrize(
    "action", [{"bids": {}, "limit": None}, {"bids": {"*:*": {"amount": 1, "limit": None}}}]
)
def test_null_limit_is_refused_by_schema_and_by_game(action):
    validator = Draft202012Validator(build_schema("ad-auctions"))
    assert not validator.is_valid({"action": action})
    assert validator.is_valid({"action": json.loads(json.dumps(action).replace("null", "5"))})
    with pytest.raises(ActionError, match=r"limit is .*null in JSON; for no limit, leave the field out"):
        MESSAGES.check(MESSAGES.decode_action(json.dumps(action).encode()), None, None)


def test_fields_have_descriptions_and_ranges():
    definitions = build_schema("ad-auctions")["$defs"]
    assert "click" in definitions["Bid"]["properties"]["amount"]["description"]
    assert "`null`" in definitions["Turn"]["properties"]["report"]["description"]
    assert definitions["Rules"]["properties"]["days"]["maximum"] == 1000


def test_command_prints_schema_or_suggests_game():
    assert json.loads(CliRunner().invoke(main, ["schema", "pacing"]).stdout) == build_schema("pacing")
    result = CliRunner().invoke(main, ["schema", "paceing"])
    assert result.exit_code == 1 and "did you mean 'pacing'" in result.stderr

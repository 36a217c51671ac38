"""Parsing a competition file. Each error names the key and the fix."""

import tomllib
from datetime import UTC, datetime

import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st

from bidhall.errors import BidhallError
from bidhall_games import get_game_type, list_game_names
from bidhall_server.course.competition_file import parse_competition_file, render_example
from bidhall_server.course.stages.assignment import get_percentage
from bidhall_server.schemas.competition_config import CompetitionConfig, StageConfig

STAGE = '[[stages]]\nname = "q"\nkind = "qualifying"\ngames = 4\n'
NEW_YORK = 'time_zone = "America/New_York"\n'


def parse_configs(text, scenario):
    file = parse_competition_file(text, scenario)
    return file.config, file.stages


def parse_settings(text):
    return parse_configs(f'name = "ads"\n{text}', {})


@pytest.mark.parametrize("game", list_game_names())
def test_example_is_valid_and_comments_show_actual_defaults(game):
    text = render_example(get_game_type(game))
    config, stages = parse_configs(text, {})
    assert [stage.kind for stage in stages] == ["assignment", "qualifying", "final"]
    lines = [line[2:] if line.startswith("# ") and " = " in line[:20] else line for line in text.splitlines()]
    explicit_config, _ = parse_configs("\n".join(lines), {})
    assert len(tomllib.loads("\n".join(lines))) > len(tomllib.loads(text)) + 8
    unset = {"seats": None, "house": None, "time_bank": None}
    assert explicit_config.model_copy(update=unset) == config
    assert (explicit_config.seats, explicit_config.house, explicit_config.create_clock()) == (
        config.seat_count,
        config.house_agents,
        config.create_clock(),
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dedline = 5", "'dedline' is not a key here; did you mean 'deadline'"),
        ('deadline = "soon"', "deadline: it should be a valid number"),
        ("deadline = nan", "deadline: it should be a finite number"),
        ("deadline = \n", "line 2"),
        ('game = "ad_auctions"', "game: .* did you mean 'ad-auctions'"),
        ("seats = 1", "seats: ad-auctions takes 2 to 16 seats"),
        ('house = ["basline"]', "house: .* did you mean 'baseline'"),
        ('house = ["os:system"]', "house: 'os:system' is not a built-in agent"),
        ('house = ["evil.py"]', "house: 'evil.py' is not a built-in agent"),
        ('house = ["shade,alpha=x"]', "house: alpha takes a number"),
        ('time_zone = "new york"', "time_zone: .* try 'America/New_York'"),
        ("[rules]\ndayz = 3", "rules: .* did you mean 'days'"),
        ("[rules]\ngrace = 3", "`grace` belongs above the line \\[rules\\]"),
        ('[rules]\nscenario = "some/file"', "the server opens no path"),
        ('[stages]\nname = "q"', "double brackets"),
        (STAGE + STAGE, "stage 2 .* an earlier stage has this name"),
        (STAGE.replace("qualifying", "finals"), "kind: it should be .*'final'"),
        (STAGE.replace("qualifying", "assignment"), 'reference = "starter"'),
        (STAGE.replace("qualifying", "final") + "top = 4", "put a qualifying stage above it"),
        (STAGE.replace("games", "gmes"), "did you mean 'games'"),
        (STAGE.replace('"q"', '"a/b"'), "name: 'a/b' is part of a URL"),
        (STAGE + "points = [[10, 0], [0, 5]]", "both rising"),
        (STAGE + "opens = 2027-02-01 09:00:00", "opens: .* has no UTC offset and time_zone is not set"),
        (NEW_YORK + STAGE + 'opens = "01/02/2027"', "opens: .* write the year first"),
        (NEW_YORK + STAGE + "closes = 2027-03-14 02:30:00", "the clocks change"),
        (NEW_YORK + STAGE + "opens = 2027-02-02\ncloses = 2027-02-01", "later than `opens`"),
    ],
)
def test_error_names_key_and_fix(text, message):
    with pytest.raises(BidhallError, match=message):
        parse_settings(text)


@pytest.mark.parametrize(
    "closes",
    ["2027-07-01", '"2027-07-01"', "2027-07-02 00:00:00", '"2027-07-02 00:00"', "2027-07-02T04:00:00Z"],
)
def test_closes_accepts_dates_strings_and_offsets(closes):
    _, (stage,) = parse_settings(f"{NEW_YORK}{STAGE}closes = {closes}")
    assert stage.closes == datetime(2027, 7, 2, 4, tzinfo=UTC)


def test_time_zone_is_case_insensitive():
    config, _ = parse_settings('time_zone = "america/new york"')
    assert config.time_zone == "America/New_York"


toml_values = st.recursive(
    st.booleans()
    | st.integers(-5, 10**12)
    | st.floats()
    | st.text(max_size=8)
    | st.dates()
    | st.datetimes()
    | st.times(),
    lambda inner: st.lists(inner, max_size=3),
    max_leaves=4,
)


@given(
    st.dictionaries(st.sampled_from([*CompetitionConfig.model_fields]), toml_values, max_size=2),
    st.dictionaries(st.sampled_from([*StageConfig.model_fields]), toml_values, max_size=2),
)
def test_arbitrary_value_is_accepted_or_error_names_its_key(config, stage):
    stages = [{"name": "q", "kind": "qualifying", "games": 4} | stage]
    try:
        parsed_config, _ = parse_configs(
            tomli_w.dumps({"name": "ads", "time_zone": "UTC"} | config | {"stages": stages}), {}
        )
    except BidhallError as error:
        assert "stage 1" in str(error) or any(key in str(error) for key in config)
    else:
        assert CompetitionConfig.model_validate(parsed_config.model_dump(mode="json")) == parsed_config


def test_points_are_interpolated_linearly():
    stage = StageConfig(name="q", kind="qualifying", games=1, points=[(0, 0), (100, 80), (120, 100)])
    assert [stage.get_points(score) for score in (-5, 50, 110, 500)] == [0, 40, 90, 100]


scores = st.floats(-1e6, 1e6)


@given(scores, scores, scores, scores)
def test_percentage_rises_with_score_and_is_never_negative(score, other_score, floor, reference):
    assert (
        0
        <= get_percentage(min(score, other_score), reference, floor)
        <= get_percentage(max(score, other_score), reference, floor)
    )

"""Parsing a competition's TOML file. Each error names its key and the fix."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, timedelta
from importlib.resources import files
from string import Template
from typing import Any, TypeVar
from zoneinfo import available_timezones

from pydantic import BaseModel, ValidationError

from bidhall.errors import BidhallError, RulesError, brief, suggest_name
from bidhall.files import parse_settings
from bidhall.loader import load_agent, split_parameters
from bidhall.parameters import get_parameters
from bidhall.plugins import get_builtin_agents
from bidhall_games import GameType
from bidhall_games.referee import to_plain_rules
from bidhall_server.errors import RequestError
from bidhall_server.schemas.competition_config import (
    STAFF_AGENT_PREFIX,
    CompetitionConfig,
    StageConfig,
    count_ranked_games,
    list_staff_agent_names,
    parse_datetime,
)

MAX_STAGES = 100
DEFAULT_ATTEMPTS = 3
LADDER_DEFAULTS = {"agents": "submitted", "games": 40}
ModelT = TypeVar("ModelT", bound=BaseModel)


@dataclass(frozen=True)
class CompetitionFile:
    source: str
    config: CompetitionConfig
    stages: list[StageConfig]

    def list_staff_agents(self, *, connected_only: bool = False) -> list[str]:
        """Return the names of the staff agents that the file uses, or only of those in live games."""
        stages = [stage for stage in self.stages if not (connected_only and stage.is_submitted)]
        agents = [agent for stage in stages for agent in (*(stage.house or ()), stage.reference)]
        return list_staff_agent_names([*self.config.house_agents, *agents])


def parse_competition_file(
    source: str, scenario: Mapping[str, bytes], stored_attempts: Mapping[str, int | None] | None = None
) -> CompetitionFile:
    """Parse and validate `source`. Raise `RequestError` for the first invalid setting.

    `scenario` holds the files that `rules.scenario` names. An assignment that omits `attempts` keeps its
    value in `stored_attempts`, by stage name, if it has one.
    """
    settings = parse_settings(source.removeprefix("\ufeff"), "the competition's file")
    stage_tables = settings.pop("stages", [])
    if not isinstance(stage_tables, list) or not all(isinstance(table, dict) for table in stage_tables):
        raise RequestError("stages: begin each stage with a line that says [[stages]], in double brackets")
    if len(stage_tables) > MAX_STAGES:
        raise RequestError(f"stages: there are {len(stage_tables)}, and the limit is {MAX_STAGES}")
    config = _parse_config(settings, scenario)
    stages: list[StageConfig] = []
    for number, table in enumerate(stage_tables, start=1):
        with _prefix_errors(f"stage {number} ({brief(table.get('name', 'no name'))})"):
            stages.append(_parse_stage(table, config, stages, stored_attempts or {}))
            _check_ranked_games(config, stages)
    return CompetitionFile(source, config, _set_default_attempts(config, stages))


def render_example(game_type: GameType[Any]) -> str:
    """Return a commented file for a competition of `game_type`, whose assignment opens in a week."""
    template = Template(files(__package__).joinpath("example.toml").read_text(encoding="utf-8"))
    opens, closes = (date.today() + timedelta(weeks=weeks) for weeks in (1, 2))
    return template.substitute(
        game=game_type.name, seats=game_type.usual_seats, filler=game_type.filler, opens=opens, closes=closes
    )


def _parse_config(settings: dict[str, Any], scenario: Mapping[str, bytes]) -> CompetitionConfig:
    config = _validate_model(CompetitionConfig, settings)
    with _prefix_errors("game"):
        game_type = config.game_type
    with _prefix_errors("seats"):
        game_type.check_seats(config.seat_count)
    if config.time_zone is not None:
        config = config.model_copy(update={"time_zone": _normalize_time_zone(config.time_zone)})
    with _prefix_errors("rules"):
        top_level_keys = CompetitionConfig.model_fields.keys() - {"deadline", "floor"}
        if misplaced_keys := config.rules.keys() & top_level_keys:
            raise RequestError(f"`{min(misplaced_keys)}` belongs above the line [rules]")
        rules = dict(config.rules)
        if scenario:
            rules["scenario"] = game_type.parse_scenario(scenario)
        elif isinstance(rules.get("scenario"), str):
            raise RequestError("`scenario` names a file; send that file too, as the server opens no path")
        config = config.model_copy(update={"rules": to_plain_rules(rules)})
        game_type.check_clock(config.parse_rules(), config.create_clock())
    with _prefix_errors("house"):
        _check_builtin_agents(config, config.house_agents)
    return config


def _normalize_time_zone(text: str) -> str:
    zones = {zone.lower(): zone for zone in sorted(available_timezones())}
    if (key := text.strip().lower().replace(" ", "_")) not in zones:
        suggestion = next((zone for name, zone in zones.items() if key in name), "America/New_York")
        raise RequestError(f"time_zone: {brief(text)} is not an IANA time zone; try {suggestion!r}")
    return zones[key]


def _parse_stage(
    table: dict[str, Any],
    config: CompetitionConfig,
    earlier: list[StageConfig],
    stored_attempts: Mapping[str, int | None],
) -> StageConfig:
    for key in table.keys() & {"opens", "closes"}:
        with _prefix_errors(key):
            table[key] = parse_datetime(table[key], config.time_zone, end_of_day=key == "closes")
    stage = _validate_model(StageConfig, LADDER_DEFAULTS | table if table.get("kind") == "ladder" else table)
    if stage.name in (other.name for other in earlier):
        raise RequestError("name: an earlier stage has this name; give each its own")
    with _prefix_errors("house"):
        _check_builtin_agents(config, stage.house or [])
    with _prefix_errors("reference"):
        _check_builtin_agents(config, [stage.reference] if stage.reference else [])
    if stage.accepts_key("attempts") and stage.attempts is None:
        stage = stage.model_copy(update={"attempts": stored_attempts.get(stage.name)})
    if stage.accepts_key("after"):
        stage = stage.model_copy(update={"after": _resolve_after(stage, earlier)})
    return stage


def _resolve_after(stage: StageConfig, earlier: list[StageConfig]) -> str:
    names = [other.name for other in earlier if other.is_ranked]
    if not names:
        raise RequestError("a final takes its teams from a ranked stage; put a qualifying stage above it")
    if stage.after and stage.after not in names:
        raise RequestError(
            f"after: no ranked stage above is called {stage.after!r}; {suggest_name(stage.after, names)}"
        )
    return stage.after or names[-1]


def _set_default_attempts(config: CompetitionConfig, stages: list[StageConfig]) -> list[StageConfig]:
    """Give each assignment without `attempts` the default, or 1 if that exceeds the ranked-game limit."""
    for index, stage in enumerate(stages):
        if stage.accepts_key("attempts") and stage.attempts is None:
            stages[index] = stage.model_copy(update={"attempts": DEFAULT_ATTEMPTS})
            try:
                _check_ranked_games(config, stages)
            except RulesError:
                stages[index] = stage.model_copy(update={"attempts": 1})
    return stages


def _check_ranked_games(config: CompetitionConfig, stages: list[StageConfig]) -> None:
    if game_count := count_ranked_games(stages):
        config.game_type.check_ranked(config.parse_rules(), game_count)


def _check_builtin_agents(config: CompetitionConfig, specs: list[str]) -> None:
    """Refuse files, modules and free-text parameters, which would let a request run code on the server."""
    for spec in specs:
        if spec.startswith(STAFF_AGENT_PREFIX):  # it runs in the sandbox, and saving checks that it exists
            continue
        name, known_names = split_parameters(spec)[0].lower(), get_builtin_agents(config.game)
        if name not in known_names:
            raise RequestError(f"{brief(name)} is not a built-in agent; {suggest_name(name, known_names)}")
        factory = load_agent(config.game, spec)
        parameters = get_parameters(factory.agent_class)
        for key, value in factory.values.items():
            if isinstance(value, str) and not parameters[key].choices:
                raise RequestError(f"`{key}` of {name} takes free text, which cannot be set on a server")


def _validate_model(model: type[ModelT], settings: dict[str, Any]) -> ModelT:
    try:
        return model.model_validate(settings)
    except ValidationError as failure:
        # A misspelt key also causes a "missing" error for the correct key, so it is reported first.
        error = min(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
    key = ".".join(map(str, error["loc"]))
    match error["type"]:
        case "extra_forbidden":
            keys = [*model.model_fields, *(["stages"] if model is CompetitionConfig else [])]
            raise RequestError(f"{brief(key)} is not a key here; {suggest_name(key, keys)}")
        case "missing":
            raise RequestError(f"{key}: this is missing; add a line `{key} = ...`")
        case "string_pattern_mismatch" if key in ("name", "after"):
            raise RequestError(
                f"{key}: {brief(error['input'])} is part of a URL; use up to 48 letters, digits, - and _"
            )
        case "value_error":
            raise RequestError(error["msg"].removeprefix("Value error, "))
    raise RequestError(f"{key}: {error['msg'].replace('Input', 'it', 1)}, not {brief(error['input'])}")


@contextmanager
def _prefix_errors(location: str) -> Iterator[None]:
    try:
        yield
    except BidhallError as error:
        raise RequestError(f"{location}: {error}") from None

"""Read a file that contains either a game's rules or a whole competition."""

from pathlib import Path
from typing import Annotated, Any, Self

import msgspec

from bidhall.errors import RulesError
from bidhall.files import read_settings
from bidhall_games import GameType
from bidhall_games.decoding import decode_text
from bidhall_games.settings import convert


class RulesFile(msgspec.Struct):
    """Holds the settings of a competition file that apply to local games."""

    game: str | None = None
    seats: int | None = None
    deadline: Annotated[float, msgspec.Meta(gt=0)] | None = None
    time_bank: Annotated[float, msgspec.Meta(ge=0)] | None = None
    house: tuple[str, ...] | str = ()
    rules: dict[str, Any] = {}
    other_settings: dict[str, Any] = {}

    @classmethod
    def from_path(cls, path: Path) -> Self:
        """Read the TOML or JSON file `path`. Raises `RulesError` if a setting is invalid."""
        settings = read_settings(path, decode_text)
        keys = [key for key in cls.__struct_fields__ if key in settings and key != "other_settings"]
        fields = {key: settings.pop(key) for key in keys}
        is_competition = "game" in fields or "rules" in fields or "name" in settings
        fields["other_settings" if is_competition else "rules"] = settings
        try:
            return convert(fields, cls)
        except RulesError as error:
            raise RulesError(f"{path}: {error}") from None

    def find_top_level_rule(self, game_type: GameType[Any], seat_count: int) -> str | None:
        """Return the first key outside `[rules]` that is a rule of `game_type`, or None."""
        for key, value in self.other_settings.items():
            try:
                game_type.parse_rules({key: value}, seat_count)
            except RulesError:
                if key != "scenario":
                    continue
            return key
        return None

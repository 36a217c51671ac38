"""Create the Compose demo's competition and a token file for each team, and start games.

    python seat_agents.py ADMIN_TOKEN_FILE TOKENS_DIRECTORY TEAM...

It runs on every `docker compose up`. It keeps existing teams and tokens, and starts new games.
"""

import sys
from pathlib import Path

from bidhall import Client
from bidhall.files import write_secret

GAME_COUNT = 4
COMPETITION = """
name = "demo"
title = "Ad auctions demo"
deadline = 60
least_turn_time = 0.05
"""


def main(admin_token_path: Path, tokens_directory: Path, teams: list[str]) -> None:
    with Client(token=admin_token_path.read_text(encoding="utf-8")) as client:
        if "demo" not in [competition["name"] for competition in client.competitions()]:
            client.post("/competitions", toml=COMPETITION)
        existing_teams = [team["name"] for team in client.get("/teams")]
        for team in teams:
            if team not in existing_teams or not (tokens_directory / team).exists():
                response = client.post("/teams/rotate" if team in existing_teams else "/teams", names=[team])
                write_secret(tokens_directory / team, response["tokens"][team])
        stage = client.post("/competitions/demo/games", teams=teams, games=GAME_COUNT)
    print(f"Started {GAME_COUNT} games, as demo/{stage['name']}.")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])

"""Marker strings for names, ids, scores and the secret scenario appear only where they may."""

import gzip
from contextlib import closing, suppress
from urllib.parse import urlencode

import httpx
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from bidhall.errors import ApiError
from bidhall_games import verify
from bidhall_server.middleware.auth import COOKIE_NAME
from bidhall_server.web.filters import format_number
from harness.agents import FixedBidAgent
from harness.servers import ThreadServer, parse_csv
from harness.waiting import TIMEOUT_SECONDS
from tests.support.assignments import HOMEWORK
from tests.support.routes import expand_path, iter_routes

# Numeric markers are long, so that the random numbers in a record cannot contain them by chance.
SOLO_NAME, STUDENT_ID = "Zebulon Quackenbush", "900441700218"
IDENTITY_MARKERS = ["Zebulon", "Quackenbush", STUDENT_ID, "zq@example.edu", "zqlogin", "quackenbush_agent"]
ROSTER = (
    "Student ID,Name,Email,Login,Team\n"
    f"{STUDENT_ID},{SOLO_NAME},zq@example.edu,zqlogin,solo\n"
    "2,Rita Rival,rita@example.edu,rita,Rivals\n"
)
SECRET_VALUE = "0.564738"
SECRET_RULES = {"instance": {"continuation": {"*:*": float(SECRET_VALUE)}}}
CURVE_MARKER, POINTS = "313373133731", 731946.53
POINTS_MARKERS = [str(POINTS), format_number(POINTS)]
STAGES = [
    HOMEWORK | {"games": 1, "points": [[-2, POINTS], [-1, POINTS]]},
    {"name": "q", "kind": "qualifying", "games": 1, "points": [[-int(CURVE_MARKER), 5], [-1, 5]]},
    {"name": "final", "kind": "final", "top": 2, "games": 1},
]


def play_course(server, *, private):
    """Play an assignment (game 1), a closed tournament (2), a scrimmage (3) and practice (4)."""
    server.create_competition(private=private, seats=2, rules=SECRET_RULES, stages=STAGES)
    server.import_roster(ROSTER)
    server.tokens |= server.admin.post("/staff", names=["Tomasz"])["tokens"]
    server.post_to_stage("hw", "start")
    solo_agent = type("quackenbush_agent", (FixedBidAgent,), {"amount": 3.0})  # above every reserve price
    server.play_attempt(STUDENT_ID, solo_agent)
    agents = [server.connect_agent(STUDENT_ID, solo_agent, games=2), server.connect_agent("2", games=2)]
    server.post_to_stage("q", "start")
    server.wait_until_closed("q")
    server.wait_until_closed(server.start_scrimmage(SOLO_NAME, "Rivals"))
    for agent in agents:
        agent.result(TIMEOUT_SECONDS)
    server.connect_agent(STUDENT_ID, solo_agent, practice=True).result(TIMEOUT_SECONDS)


@pytest.fixture(scope="module", params=[False, True], ids=["public", "private"])
def course(request, tmp_path_factory):
    directory = tmp_path_factory.mktemp("course")
    with pytest.MonkeyPatch.context() as monkeypatch, closing(ThreadServer(directory)) as server:
        monkeypatch.chdir(directory)
        play_course(server, private=request.param)
        yield server


def get_alias(server):
    return server.admin.get("/teams")[0]["alias"]


def list_urls(server, *, sockets):
    """Return every GET route or every socket of the application, with each value that the course has."""
    values = {
        "competition": ["ads"],
        "stage": ["hw", "q", "final", "games-1"],
        "game_id": [1, 2, 3, 4],
        "seat": [0, 1],
        "game": ["ad-auctions"],
        "submission_id": [1],
        "table": [table["name"] for table in server.admin.get("/games/2/tables")],
    }
    queries = {
        "/team": [{"name": name} for name in (get_alias(server), "Rivals")],
        "/api/games": [{}, {"team": get_alias(server)}, {"competition": "ads", "stage": "hw"}],
        "/games": [{}, {"team": get_alias(server)}],
        "/games/{game_id}": [{}, {"section": "the-instance"}],
        "/competitions/{competition}/projector": [{}, {"stage": "hw"}],
        "/watch/competitions/{competition}/projector": [{}, {"stage": "hw"}],
    }
    urls = []
    for route in iter_routes(server):
        path = route.path_format
        if path.startswith(("/static", "/api/play")) or ("/watch/" in path) != sockets:
            continue
        if sockets or "GET" in route.methods:
            for url in expand_path(path, values):
                urls += [f"{url}?{urlencode(query)}" for query in queries.get(path, [{}])]
    return urls


def fetch_all_responses(server, token):
    """Return the text of each route's, page's and socket's response to `token`, by URL."""
    headers = {"Cookie": f"{COOKIE_NAME}={token}"} if token else {}
    texts = {}
    with httpx.Client(
        base_url=server.url, headers=headers, trust_env=False, timeout=TIMEOUT_SECONDS
    ) as client:
        for url in list_urls(server, sockets=False):
            response = client.get(url)
            assert response.status_code < 500, url
            is_record = response.is_success and url.endswith("/record?")
            texts[url] = gzip.decompress(response.content).decode("latin-1") if is_record else response.text
    for url in list_urls(server, sockets=True):
        with (
            suppress(InvalidStatus, ConnectionClosed),
            connect(f"ws{server.url[4:]}{url}", additional_headers=headers, proxy=None) as socket,
        ):
            texts[url] = gzip.decompress(next(frame for frame in socket if frame)).decode()
    return texts


def find_leaks(texts, markers):
    return sorted((url, marker) for url, text in texts.items() for marker in markers if marker in text)


def list_assignment_markers(server):
    """Return the points and the raw score of the solo student's assignment game, and its seed."""
    game = server.admin.game(1)
    (seat,) = (seat for seat in game["seats"] if not seat["house"])
    assert seat["score"] != round(seat["score"])
    return [
        *POINTS_MARKERS,
        repr(seat["score"])[:9],
        game["seed"],
        "Game 1<",
        'aria-label="Game 1"',
        "game 1<",
    ]


def test_assistant_reads_every_marker_but_no_backup(course):
    texts = fetch_all_responses(course, course.tokens["Tomasz"])
    markers = [*IDENTITY_MARKERS, *list_assignment_markers(course)[:-1], SECRET_VALUE, CURVE_MARKER]
    markers.remove("zqlogin")  # only in Canvas's and Moodle's gradebooks
    assert {marker for _, marker in find_leaks(texts, markers)} == set(markers)
    assert "this is for instructors" in texts["/api/backup?"]
    projected = {url: text for url, text in texts.items() if "projector" in url}
    assert len(projected) == 4
    assert find_leaks(projected, [*IDENTITY_MARKERS, *list_assignment_markers(course), "% of starter"]) == []
    assert find_leaks(texts, [course.token, course.tokens[STUDENT_ID]]) == []


def test_visitor_reads_no_marker(course):
    markers = [*IDENTITY_MARKERS, *list_assignment_markers(course), SECRET_VALUE, CURVE_MARKER]
    assert (
        find_leaks(fetch_all_responses(course, None), [*markers, "Rita", course.admin.game(2)["seed"]]) == []
    )


def test_rival_reads_only_points_curves(course):
    texts = fetch_all_responses(course, course.tokens["2"])
    markers = [
        *IDENTITY_MARKERS,
        *list_assignment_markers(course),
        SECRET_VALUE,
        course.admin.game(2)["seed"],
    ]
    leaks = find_leaks(texts, markers)
    assert [leak for leak in leaks if leak[1] not in POINTS_MARKERS] == []
    assert not [url for url, _ in leaks if not url.startswith("/api/competitions") or ".csv" in url]
    assert course.create_client("2").standings("ads", "hw")[0]["team"] == "Rivals"
    assert find_leaks(texts, [get_alias(course), CURVE_MARKER])


def test_student_sees_own_name_points_and_alias_but_not_secret_scenario(course):
    texts = fetch_all_responses(course, course.tokens[STUDENT_ID])
    assert all(text in texts["/me?"] for text in (SOLO_NAME, format_number(POINTS), get_alias(course)))
    assert find_leaks(texts, [SECRET_VALUE]) == []


def test_team_lookup_does_not_reveal_who_is_enrolled(course):
    for path in ("/team?name=", "/api/games?team="):
        enrolled, unknown = (
            httpx.get(course.url + path + name, trust_env=False)
            for name in (SOLO_NAME, "Zebulon Quackenbusk")
        )
        assert (enrolled.status_code, enrolled.text) == (404, unknown.text.replace("busk", "bush"))


def test_unranked_game_plays_without_secret_while_ranked_stage_needs_it(course):
    assert course.get_record(2).instance["continuation"]["*:*"] == float(SECRET_VALUE)
    assert course.get_record(3).instance["continuation"]["*:*"] != float(SECRET_VALUE)
    assert [course.create_client("2").game(game_id)["record_open"] for game_id in (2, 3)] == [False, True]


def test_record_closes_while_other_competition_ranks_on_same_secret(sqlite_server):
    sqlite_server.create_competition("warm-up", rules=SECRET_RULES)
    sqlite_server.add_teams("A")
    sqlite_server.connect_agent("A")
    sqlite_server.wait_until_closed(sqlite_server.start_scrimmage("A", competition="warm-up"), "warm-up")
    visitor = sqlite_server.create_client()
    assert SECRET_VALUE in str(visitor.get("/games/1/record.json"))
    sqlite_server.create_competition(
        rules=SECRET_RULES, stages=[{"name": "q", "kind": "qualifying", "games": 1}]
    )
    with pytest.raises(ApiError, match="opens when"):
        visitor.record(1)
    sqlite_server.post_to_stage("q", "start")
    sqlite_server.wait_until_closed("q")
    assert visitor.record(1)


def test_private_tournament_scores_hold_only_own_games(sqlite_server):
    sqlite_server.create_competition(days=2, seats=2, private=True)
    sqlite_server.add_teams(*"ABCD")
    for team in "ABCD":
        sqlite_server.connect_agent(team)
    sqlite_server.wait_until_closed(stage := sqlite_server.start_scrimmage(*"ABCD", games=3))
    client = sqlite_server.create_client("A")
    rows = parse_csv(client.request("GET", f"/competitions/ads/stages/{stage}/scores.csv").content)
    assert {int(row["game"]) for row in rows} == {game["id"] for game in client.games()}
    assert (len(rows), len(list(sqlite_server.admin.games()))) == (6, 6)


def test_opponent_and_record_show_alias_of_solo_student(sqlite_server):
    sqlite_server.create_competition(game="negotiation", rules={"rounds": 2})
    sqlite_server.import_roster(ROSTER)
    sqlite_server.connect_agent(STUDENT_ID, "starter", game="negotiation")
    rival = sqlite_server.open_socket("2", game="negotiation")
    stage = sqlite_server.start_scrimmage(SOLO_NAME, "Rivals")
    assert rival.expect_frame("start")["setup"]["opponent"] == get_alias(sqlite_server)
    rival.play_game()
    sqlite_server.wait_until_closed(stage)
    record = sqlite_server.get_record(1)
    assert (record.names, verify(record)) == ([get_alias(sqlite_server), "Rivals"], [])

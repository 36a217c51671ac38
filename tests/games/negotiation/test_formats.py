import json
import tracemalloc
from contextlib import suppress
from types import SimpleNamespace

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bidhall.errors import RulesError
from bidhall.files import read_scenario
from bidhall_games.negotiation.formats import parse_files
from tests.games.negotiation.support import GAME_TYPE, RENTAL_SCENARIO, create_setups

DOMAIN = {
    "name": "flat",
    "issuesValues": {i["name"]: {"values": i["values"]} for i in RENTAL_SCENARIO["issues"]},
}


def to_geniusweb_json(profile, reservation):
    rows = list(zip(RENTAL_SCENARIO["issues"], profile["weights"], profile["utilities"], strict=True))
    tables = {issue["name"]: dict(zip(issue["values"], row, strict=True)) for issue, _, row in rows}
    space = {
        "issueUtilities": {
            name: {"DiscreteValueSetUtilities": {"valueUtilities": table}} for name, table in tables.items()
        },
        "issueWeights": {issue["name"]: weight for issue, weight, _ in rows},
        "domain": DOMAIN,
        "reservationBid": reservation,
    }
    return json.dumps({"LinearAdditiveUtilitySpace": space})


def to_genius_xml(profile):
    text = f'<utility_space><reservation value="{profile["reservation"]}"/><objective name="flat">'
    rows = zip(RENTAL_SCENARIO["issues"], profile["weights"], profile["utilities"], strict=True)
    for index, (issue, weight, row) in enumerate(rows, 1):
        pairs = zip(issue["values"], row, strict=True)
        items = "".join(f'<item value="{value}" evaluation="{10 * utility:g}"/>' for value, utility in pairs)
        text += f'<issue index="{index}" name="{issue["name"]}" type="discrete">{items}</issue>'
        text += f'<weight index="{index}" value="{weight}"/>'
    return f'{text}</objective><discount_factor value="0"/></utility_space>'


TENANT, OWNER = RENTAL_SCENARIO["profiles"]
FILE_TEXTS = {
    "json": {
        "b.json": to_geniusweb_json(OWNER, None),
        "A.json": to_geniusweb_json(TENANT, {"issuevalues": {"rent": "fair"}}),
    },
    "xml": {"b.xml": to_genius_xml(OWNER), "A.xml": to_genius_xml(TENANT)},
}


def build_files(file_format, old="", new="", encoding="utf-8"):
    """Return the rental scenario's files, with `old` replaced by `new` in the tenant's profile."""
    texts, name = FILE_TEXTS[file_format], f"A.{file_format}"
    assert old in texts[name]
    return {
        name: text.encode(encoding) for name, text in (texts | {name: texts[name].replace(old, new)}).items()
    }


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("file_format", "reservations"), [("json", [0.3, 0]), ("xml", [0.25, 0.125])])
def test_both_formats_parse_to_same_scenario(file_format, reservations, encoding):
    unrelated_files = {"notes.pdf": b"\xff", "specials.json": b'{"nash": 1}', "pareto.xml": b"<pareto/>"}
    scenario = json.loads(
        json.dumps(GAME_TYPE.parse_scenario(build_files(file_format, encoding=encoding) | unrelated_files))
    )
    assert scenario["issues"] == RENTAL_SCENARIO["issues"]
    assert scenario["profiles"] == [
        profile | {"reservation": reservation, "discount": 1, "name": f"{name}.{file_format}"}
        for profile, reservation, name in zip(RENTAL_SCENARIO["profiles"], reservations, "Ab", strict=True)
    ]


@pytest.mark.parametrize(
    ("file_format", "prefix", "encoding", "issue"),
    [
        ("json", "", "cp1252", "loyer dû €"),
        ("xml", "", "cp1252", "loyer dû €"),
        ("xml", '<?xml version="1.0" encoding="UTF-8"?>', "cp1252", "loyer dû €"),
        ("xml", '<?xml version="1.0" encoding="UTF-8"?>', "utf-16", "loyer dû €"),
        ("xml", '<?xml version="1.0" encoding="UTF-16"?>', "utf-8", "loyer dû €"),
        ("xml", '<?xml version="1.0" encoding="windows-1251"?>', "cp1251", "аренда"),
    ],
)
def test_issue_name_survives_file_encoding(file_format, prefix, encoding, issue):
    texts = {name: prefix + text.replace("rent", issue) for name, text in FILE_TEXTS[file_format].items()}
    scenario = parse_files({name: text.encode(encoding) for name, text in texts.items()})
    assert issue in [parsed.name for parsed in scenario.issues]


def test_geniusweb_1_discrete_type_name_is_accepted():
    assert parse_files(build_files("json", "DiscreteValueSetUtilities", "discreteutils")) == parse_files(
        build_files("json")
    )


def test_profiles_match_domain_by_name():
    domain = {
        "issuesValues": {"pets": {"values": ["no", "yes"]}, "rent": {"values": ["high", "fair", "low"]}}
    }
    scenario = GAME_TYPE.parse_scenario(build_files("json") | {"flat.json": json.dumps(domain).encode()})
    assert [setup.utility(("yes", "fair")) for setup in create_setups(scenario=scenario)] == [0.7, 0.54]


ENTITY_EXPANSION_XML = '<!DOCTYPE a [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;">]><utility_space name="&b;">'


@pytest.mark.parametrize(
    ("file_format", "old", "new", "message"),
    [
        (
            "json",
            "LinearAdditiveUtilitySpace",
            "DefaultPartialOrdering",
            "DefaultPartialOrdering profile is not",
        ),
        ("json", "LinearAdditiveUtilitySpace", "SumOfGroupsUtilitySpace", "SumOfGroupsUtilitySpace profile"),
        ("json", "DiscreteValueSetUtilities", "NumberValueSetUtilities", "'NumberValueSetUtilities', in the"),
        ("json", '"values": ["yes", "no"]', '"range": {"low": 0}', "number range .* 'pets' is not supported"),
        ("json", '"pets": {"values": ["yes"', '"p\xa0": {"values": [1', "the values of .* got int"),
        ("json", '"fair": 0.5, ', "", "in the issue 'rent', the value 'fair' is missing"),
        ("json", '"fair": 0.5', '"fair": 0.5, "fair": 0.1', "the key 'fair' appears 2 times"),
        ("json", '"fair": 0.5', '"fair": 5', "the utility of 'fair' in 'rent' is 5"),
        ("json", '"pets": 0.4', '"pest": 0.4', "the weight of 'pets' is missing"),
        ("json", '"rent": "fair"', '"rent": "free"', "the reservationBid has 'free'"),
        ("json", '"reservationBid"', '"reservationbid"', "unknown field reservationbid"),
        ("json", "0.5", "0,5", "not valid JSON"),
        ("json", "0.5", "[" * 100_000, "nested too deeply"),
        ("json", "0.5", " " * 2**21, "larger than 2 MiB"),
        (
            "xml",
            'name="rent" type="discrete"',
            'name="rent" type="integer"',
            "'rent', of type 'integer', is not",
        ),
        ("xml", 'name="rent" type="discrete"', 'name="rent" type="real"', "'rent', of type 'real', is not"),
        ("xml", "<utility_space>", '<utility_space type="nonlinear">', "type 'nonlinear' is not supported"),
        ("xml", "</objective>", "<utility/></objective>", "<utility> inside <objective> is not supported"),
        ("xml", "</objective>", "<objective/></objective>", "nested or second <objective> is not supported"),
        ("xml", "</objective>", "</objective><preferenceUncertainty/>", "<preferenceUncertainty> inside"),
        ("xml", "<utility_space>", ENTITY_EXPANSION_XML, "not allowed, nor are XML entities"),
        (
            "xml",
            "<utility_space>",
            '<?xml version="1.0" encoding="no"?><utility_space>',
            "cannot be read as XML",
        ),
        ("xml", 'evaluation="5"', 'evaluation="0,5"', "<item value='fair'> is '0,5', not a number"),
        ("xml", 'evaluation="5"', "", "<item value='fair'> has no evaluation"),
        ("xml", 'value="fair"', 'value="low"', "the value 'low' appears 2 times"),
        ("xml", '<weight index="2" value="0.4"/>', "", "the weight with index '2' is missing"),
        ("xml", 'value="0.4"', 'value="4"', "the weights sum to 4.6"),
        ("xml", 'factor value="0"', 'factor value="2"', "discount: expected float <= 1"),
    ],
    ids=lambda value: value[:20],
)
def test_unsupported_or_invalid_file_error_names_cause(file_format, old, new, message):
    with pytest.raises(RulesError, match=rf"^A\.{file_format}: .*{message}"):
        parse_files(build_files(file_format, old, new))


@pytest.mark.parametrize(
    "prefix", ['<!DOCTYPE a [<!ATTLIST b x CDATA "{}">]><a>', '<a xmlns="{}">'], ids=["defaults", "namespace"]
)
def test_xml_does_not_expand(prefix):
    data = (prefix.format("x" * 100_000) + "".join(f"<b/><b{n}/>" for n in range(1000)) + "</a>").encode()
    tracemalloc.start()
    try:
        with pytest.raises(RulesError):
            parse_files({"a.xml": data})
        assert tracemalloc.get_traced_memory()[1] < 20 * len(data)
    finally:
        tracemalloc.stop()


def test_scenario_requires_two_profiles_with_same_domain():
    files = build_files("xml")
    with pytest.raises(RulesError, match=r"exactly two profiles.*found 1: A\.xml"):
        parse_files({"A.xml": files["A.xml"]})
    with pytest.raises(RulesError, match=r"found 3: A\.xml, b\.xml, c\.xml"):
        parse_files(files | {"c.xml": files["A.xml"]})
    with pytest.raises(RulesError, match=r"b\.xml: the issue 'cats' is missing, but is in A\.xml"):
        parse_files(build_files("xml", "pets", "cats"))


@given(st.sampled_from(list(FILE_TEXTS)), st.data())
def test_corrupted_file_is_rejected_or_playable(file_format, data):
    text = FILE_TEXTS[file_format][f"A.{file_format}"]
    token = data.draw(st.sampled_from(sorted({*text.replace('"', " ").replace(",", " ").split()})))
    replacement = data.draw(
        st.sampled_from(["", "null", "[]", "{}", "-1", "NaN", "1e999", "rent", "\\ud800"])
    )
    with suppress(RulesError):
        scenario = GAME_TYPE.parse_scenario(build_files(file_format, token, replacement))
        for setup in create_setups(scenario=msgspec.json.decode(msgspec.json.encode(scenario))):
            assert all(0 <= setup.utility(outcome) <= 1.02 for outcome in setup.outcomes())


@pytest.mark.parametrize("number", ["00", "01", "05", "09", "22", "37"])
def test_league_scenarios_match_published_front_and_points(shared, number):
    files = read_scenario(shared / "data/negotiation/geniusweb" / f"domain{number}")
    scenario, specials = parse_files(files), json.loads(files["specials.json"])
    front = scenario.compute_front()
    names = [issue.name for issue in scenario.issues]
    outcomes = scenario.decode_outcomes(front.value_indices)
    points = [
        {"bid": dict(zip(names, outcome, strict=True)), "utility": pytest.approx(utilities, abs=1e-12)}
        for outcome, utilities in zip(outcomes, front.utilities.tolist(), strict=True)
    ]
    assert points == specials["pareto_front"]
    assert points[front.find_nash_index()] == specials["nash"]
    assert points[front.find_kalai_index()] == specials["kalai"]
    assert points[front.find_max_welfare_index()] == specials["social_welfare"]


@pytest.mark.parametrize("name", ["Laptop", "ItexvsCypress", "EnglandZimbabwe"])
def test_genius_utilities_match_negmas(shared, name):
    from negmas.inout import Scenario

    directory = shared / "data/negotiation/genius" / name
    scenario = GAME_TYPE.parse_scenario(read_scenario(directory))
    negmas_functions = {
        f"{function.name}.xml": function for function in Scenario.from_genius_folder(directory).ufuns
    }
    for setup, profile in zip(create_setups(scenario=scenario), scenario["profiles"], strict=True):
        function = negmas_functions[profile["name"]]
        undiscounted = getattr(function, "ufun", function)
        # NegMAS keeps evaluations as they are written, where Genius divides them by their issue's largest.
        undiscounted.values = [
            table.scale_by(1 / max(table.mapping.values())) for table in undiscounted.values
        ]
        assert set(setup.outcomes()) == set(function.outcome_space.enumerate())
        assert setup.reservation == undiscounted.reserved_value
        for outcome in setup.outcomes():
            assert setup.utility(outcome) == pytest.approx(undiscounted(outcome), abs=1e-12)
        if function is undiscounted:
            assert setup.discount == 1
        else:
            expected = function.eval_on_state(outcome, None, SimpleNamespace(relative_time=0.7, step=0.7))
            assert setup.discounted(setup.utility(outcome), 0.7) == pytest.approx(expected, abs=1e-12)

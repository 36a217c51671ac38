"""Parsing GeniusWeb JSON files: a domain, or a profile that contains a copy of its domain."""

import json
from typing import Any

import msgspec
from msgspec import Struct

from bidhall.errors import RulesError, brief
from bidhall_games.decoding import decode_text
from bidhall_games.negotiation.formats.document import (
    Document,
    Domain,
    ProfileDocument,
    check_same_domain,
    check_same_names,
    create_unsupported_error,
)
from bidhall_games.negotiation.scenario import check_distinct
from bidhall_games.settings import convert

LINEAR_PROFILE_TYPE = "LinearAdditiveUtilitySpace"
UNSUPPORTED_PROFILE_TYPES = ("DefaultPartialOrdering", "SumOfGroupsUtilitySpace")
DISCRETE_UTILITY_TYPES = ("DiscreteValueSetUtilities", "discreteutils")
"""The type's names in GeniusWeb 2 and in GeniusWeb 1."""


class _DomainSchema(Struct, rename="camel"):
    issues_values: dict[str, dict[str, Any]]


class _BidSchema(Struct):
    issuevalues: dict[str, Any]


class _ProfileSchema(Struct, rename="camel", forbid_unknown_fields=True):
    domain: _DomainSchema
    issue_weights: dict[str, float]
    issue_utilities: dict[str, dict[str, dict[str, Any]]]
    reservation_bid: _BidSchema | None = None
    name: Any = None


def parse_geniusweb_file(data: bytes) -> Document:
    """Return the domain or profile in `data`, or None for other JSON. Raise `RulesError` if it is invalid."""
    text = decode_text(data)
    try:
        content = json.loads(text, object_pairs_hook=_reject_duplicate_keys)
        msgspec.json.encode(content)  # rejects a lone surrogate, which no message could encode
    except RecursionError:
        raise RulesError("the JSON is nested too deeply") from None
    except ValueError as error:
        raise RulesError(f"the file is not valid JSON: {error}") from None
    if not isinstance(content, dict):
        return None
    for profile_type in UNSUPPORTED_PROFILE_TYPES:
        if profile_type in content:
            raise create_unsupported_error(f"a {profile_type} profile")
    if LINEAR_PROFILE_TYPE in content:
        return _parse_profile(convert(content[LINEAR_PROFILE_TYPE], _ProfileSchema, LINEAR_PROFILE_TYPE))
    if "issuesValues" in content:
        return _parse_domain(convert(content, _DomainSchema, "the domain"))
    return None


def _reject_duplicate_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        check_distinct([key for key, _ in pairs], "the key")
    return mapping


def _parse_domain(schema: _DomainSchema) -> Domain:
    domain = {}
    for issue, values in schema.issues_values.items():
        if "range" in values:
            raise create_unsupported_error(f"the number range (NumberValueSet) of the issue {brief(issue)}")
        domain[issue] = convert(values.get("values"), list[str], f"the values of {brief(issue)}")
    return domain


def _parse_profile(profile: _ProfileSchema) -> ProfileDocument:
    domain, weights = _parse_domain(profile.domain), profile.issue_weights
    utilities = {issue: _parse_utilities(issue, entry) for issue, entry in profile.issue_utilities.items()}
    check_same_domain(ProfileDocument(weights, utilities).domain, domain, "its domain")
    check_same_names(list(weights), list(domain), "the weight of", "its domain")
    reservation = 0.0
    # A reservation bid may omit issues, which then contribute 0.
    reservation_values = profile.reservation_bid.issuevalues if profile.reservation_bid else {}
    for issue, value in reservation_values.items():
        if value not in domain.get(issue, ()):
            raise RulesError(f"the reservationBid has {brief(value)} for {brief(issue)}; its domain does not")
        reservation += weights[issue] * utilities[issue][value]
    in_domain_order = {issue: {value: utilities[issue][value] for value in domain[issue]} for issue in domain}
    return ProfileDocument(weights, in_domain_order, min(reservation, 1.0))


def _parse_utilities(issue: str, entry: dict[str, dict[str, Any]]) -> dict[str, float]:
    for utility_type in entry:
        if utility_type not in DISCRETE_UTILITY_TYPES:
            raise create_unsupported_error(f"{brief(utility_type)}, in the issue {brief(issue)},")
    value_utilities = next(iter(entry.values()), {}).get("valueUtilities")
    return convert(value_utilities, dict[str, float], f"the valueUtilities of {brief(issue)}")

"""Parsing Genius XML files: a domain (`negotiation_template`) or a profile (`utility_space`)."""

import math
import re
from collections.abc import Collection
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from bidhall.errors import RulesError, brief
from bidhall_games.decoding import decode_text
from bidhall_games.negotiation.formats.document import (
    Document,
    ProfileDocument,
    check_same_names,
    create_unsupported_error,
)
from bidhall_games.negotiation.scenario import check_distinct

# An editor that saves a file in another encoding does not update a UTF-8 declaration, so only a declared
# code page is trusted.
_CODE_PAGE_DECLARATION = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["'](?!utf)""", re.IGNORECASE)


def parse_genius_file(data: bytes) -> Document:
    """Return the domain or profile in `data`, or None for other XML. Raise `RulesError` if it is invalid."""
    root = _parse_xml(data)
    if root.tag == "negotiation_template":
        issues = _find_issues(_find_objective(root))
        return {name: list(_find_items(issue)) for name, issue in issues.items()}
    return _parse_profile(root) if root.tag == "utility_space" else None


def _parse_xml(data: bytes) -> Element:
    """Parse `data` into a tree whose size is proportional to `len(data)`.

    Entities, default attributes and namespaces can each replicate one string many times. The first two
    require a DOCTYPE, which is rejected, and namespaces are not expanded.
    """

    def reject_doctype(*_: object) -> None:
        raise RulesError("a <!DOCTYPE> is not allowed, nor are XML entities; remove it")

    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.StartDoctypeDeclHandler = reject_doctype
    source = data if _CODE_PAGE_DECLARATION.match(data) else decode_text(data)
    try:
        parser.Parse(source, True)
    except (expat.ExpatError, LookupError, ValueError) as error:  # an unknown encoding raises the last two
        raise RulesError(f"the file cannot be read as XML: {error}") from None
    return builder.close()


def _parse_profile(utility_space: Element) -> ProfileDocument:
    if (space_type := utility_space.get("type", "additive").lower()) not in ("additive", "linear"):
        raise create_unsupported_error(f"a utility space of type {brief(space_type)}")
    _check_child_tags(utility_space, ("objective", "reservation", "discount_factor"))
    objective = _find_objective(utility_space)
    issues = _find_issues(objective)
    indices = [_get_attribute(issue, "index") for issue in issues.values()]
    check_distinct(indices, "the issue index")
    weight_elements = _index_by_attribute(objective.findall("weight"), "index", "the weight with index")
    weights = {index: _parse_number(element, "value") for index, element in weight_elements.items()}
    check_same_names(list(weights), indices, "the weight with index", "the issues")
    return ProfileDocument(
        {name: weights[index] for name, index in zip(issues, indices, strict=True)},
        {name: _parse_utilities(issue) for name, issue in issues.items()},
        _parse_setting(utility_space, "reservation"),
        _parse_setting(utility_space, "discount_factor") or 1.0,  # Genius writes 0 for no discount
    )


def _find_issues(objective: Element) -> dict[str, Element]:
    _check_child_tags(objective, ("issue", "weight"))
    issues = _index_by_attribute(objective.findall("issue"), "name", "the issue")
    for name, issue in issues.items():
        if (issue_type := issue.get("type", issue.get("etype", "discrete")).lower()) != "discrete":
            raise create_unsupported_error(f"the issue {brief(name)}, of type {brief(issue_type)},")
    return issues


def _find_items(issue: Element) -> dict[str, Element]:
    description = f"in the issue {brief(issue.get('name'))}, the value"
    return _index_by_attribute(issue.findall("item"), "value", description)


def _parse_utilities(issue: Element) -> dict[str, float]:
    evaluations = {value: _parse_number(item, "evaluation") for value, item in _find_items(issue).items()}
    max_evaluation = max(evaluations.values(), default=0.0) or 1.0
    return {value: evaluation / max_evaluation for value, evaluation in evaluations.items()}


def _index_by_attribute(elements: list[Element], attribute: str, description: str) -> dict[str, Element]:
    keys = [_get_attribute(element, attribute) for element in elements]
    check_distinct(keys, description)
    return dict(zip(keys, elements, strict=True))


def _check_child_tags(parent: Element, allowed_tags: Collection[str]) -> None:
    for child in parent:
        if child.tag not in allowed_tags:
            raise create_unsupported_error(f"<{child.tag[:40]}> inside <{parent.tag}>")


def _find_objective(parent: Element) -> Element:
    if not (objectives := parent.findall(".//objective")):
        raise RulesError(f"<{parent.tag}> has no <objective>")
    if len(objectives) > 1:
        raise create_unsupported_error("a nested or second <objective>")
    return objectives[0]


def _parse_setting(utility_space: Element, tag: str) -> float:
    values = {_parse_number(element, "value") for element in utility_space.findall(tag)}
    if len(values) > 1:
        raise RulesError(f"<{tag}> is given more than once")
    return max(values, default=0.0)


def _get_attribute(element: Element, attribute: str) -> str:
    if not (text := element.get(attribute, "").strip()):
        raise RulesError(f"{_describe_element(element)} has no {attribute}")
    return text


def _parse_number(element: Element, attribute: str) -> float:
    text = _get_attribute(element, attribute)
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise RulesError(
            f"the {attribute} of {_describe_element(element)} is {brief(text)}, not a number >= 0"
        )
    return number


def _describe_element(element: Element) -> str:
    for attribute in ("name", "value" if element.tag == "item" else "index"):
        if element.get(attribute):
            return f"<{element.tag} {attribute}={brief(element.get(attribute))}>"
    return f"<{element.tag}>"

"""Parsing a scenario from GeniusWeb (JSON) or Genius (XML) files."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import PurePath

from bidhall.errors import RulesError
from bidhall_games.negotiation.formats.document import Domain, ProfileDocument, check_same_domain
from bidhall_games.negotiation.formats.genius import parse_genius_file
from bidhall_games.negotiation.formats.geniusweb import parse_geniusweb_file
from bidhall_games.negotiation.scenario import PreferenceProfile, Scenario, ScenarioIssue, validate_scenario
from bidhall_games.settings import convert

MAX_FILE_BYTES = 2 * 2**20
PARSER_BY_SUFFIX = {".json": parse_geniusweb_file, ".xml": parse_genius_file}


def parse_files(files: Mapping[str, bytes]) -> Scenario:
    """Return the scenario in `files`, which maps file names to contents. Raise `RulesError` if invalid.

    `files` must hold two profiles, and may hold their domain. The profile whose file name sorts first
    belongs to the side `first`.
    """
    domains, profiles = _parse_documents(files)
    if len(profiles) != 2:
        listing = f": {', '.join(profiles)}" if profiles else ""
        raise RulesError(
            "a scenario is a directory with exactly two profiles, in GeniusWeb JSON or Genius XML; "
            f"found {len(profiles)}{listing}"
        )
    domains |= {file_name: profile.domain for file_name, profile in profiles.items()}
    (domain_file_name, domain), *other_domains = domains.items()
    for file_name, other_domain in other_domains:
        with _add_error_prefix(file_name):
            check_same_domain(other_domain, domain, domain_file_name)
    first, second = (_convert_profile(file_name, profile, domain) for file_name, profile in profiles.items())
    issue_fields = [{"name": name, "values": values} for name, values in domain.items()]
    issues = convert(issue_fields, tuple[ScenarioIssue, ...], f"{domain_file_name}: issues")
    scenario = Scenario(issues, (first, second))
    validate_scenario(scenario)
    return scenario


def _parse_documents(files: Mapping[str, bytes]) -> tuple[dict[str, Domain], dict[str, ProfileDocument]]:
    """Return the domains and the profiles in `files`, each keyed and sorted by file name."""
    domains: dict[str, Domain] = {}
    profiles: dict[str, ProfileDocument] = {}
    for file_name in sorted(files, key=lambda name: (name.casefold(), name)):
        if parse_file := PARSER_BY_SUFFIX.get(PurePath(file_name).suffix.lower()):
            with _add_error_prefix(file_name):
                if len(files[file_name]) > MAX_FILE_BYTES:
                    raise RulesError(f"the file is larger than {MAX_FILE_BYTES >> 20} MiB")
                document = parse_file(files[file_name])
            if isinstance(document, ProfileDocument):
                profiles[file_name] = document
            elif document is not None:
                domains[file_name] = document
    return domains, profiles


def _convert_profile(file_name: str, document: ProfileDocument, domain: Domain) -> PreferenceProfile:
    fields = {
        "name": file_name,
        "weights": [document.weights[issue] for issue in domain],
        "utilities": [[document.utilities[issue][value] for value in domain[issue]] for issue in domain],
        "reservation": document.reservation,
        "discount": document.discount,
    }
    with _add_error_prefix(file_name):
        return convert(fields, PreferenceProfile)


@contextmanager
def _add_error_prefix(file_name: str) -> Iterator[None]:
    try:
        yield
    except RulesError as error:
        raise RulesError(f"{file_name}: {error}") from None

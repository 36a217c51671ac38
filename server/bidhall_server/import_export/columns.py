"""Mapping of a roster's column headers to fields, for learning platforms' exports and handwritten files."""

import html
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from bidhall.errors import brief
from bidhall_games.tabular.reader import SheetError, SheetRow

# Each field's headers, as `normalize_label` returns them, in groups of descending priority.
_HEADERS = {
    "sis": (
        "sisuserid sisid",
        "studentid studentidnumber studentnumber studentno studentnr sid idnumber idno universityid "
        "matriculationnumber matricnumber matricno registrationnumber rollnumber rollno "
        "matrikelnummer idnummer numerodidentification numerodeid",
        "orgdefinedid",
        "userid",
        "id",
    ),
    "canvas": ("canvasuserid canvasid",),
    "login": ("sisloginid loginid login username netid anmeldename nomdutilisateur nombredeusuario",),
    "email": (
        "email emailaddress studentemail mail emailadresse courriel adressedecourriel correo "
        "direcciondecorreo correoelectronico",
        "adresseemail adressemail direccionemail direcciondecorreoelectronico",
    ),
    # GitHub Classroom's identifier is a name, an email address or an id, as the instructor chose.
    "identifier": ("identifier",),
    "name": ("name fullname studentname", "student displayname sortablename member membername participant"),
    "first": ("firstname firstnames givenname givennames forename first vorname prenom nombre", "nombres"),
    "last": ("lastname surname familyname last nachname nom nomdefamille apellido apellidos",),
    "team": (
        "team teamname projectteam equipe equipo",
        "group groupname groups projectgroup gruppe gruppen groupe groupes grupo grupos",
        "teamnumber teamno teamid",
        "groupnumber groupno groupid",
    ),
    "role": ("role roles", "rolle rollen rol"),
}
_FIELD_BY_HEADER = {
    header: (field, rank)
    for field, groups in _HEADERS.items()
    for rank, group in enumerate(groups)
    for header in group.split()
}
IDENTITY_FIELDS = ("sis", "canvas", "login", "email", "identifier", "name", "first", "last")
"""The fields that identify a student."""

_MOODLE_GROUP_LIST_HEADERS = {"groups", "gruppen", "groupes", "grupos"}
_MOODLE_GRADEBOOK_HEADER = re.compile(
    "lastdownloadedfromthiscourse|zuletztausdiesemkursgeladen|derniertelechargementdepuiscecours"
    "|ultimadescargade(sde)?estecurso|coursetotal|kursgesamt|totalducours|totaldelcurso"
)
# Within a Moodle gradebook: "Activity type: Title", "Title (display type)" or a category's total.
_MOODLE_GRADE_HEADER = re.compile(r":|\)$|\b(total|gesamt)\b", re.IGNORECASE)
_GRADE_HEADER = re.compile(
    r"^Assignment: | \((Real|Percentage|Letter)\)$"  # Moodle
    r"| \[Total Pts: |\|\d+$"  # Blackboard
    r"| ((Points|Weighted) Grade|Scheme Symbol|Subtotal (Numerator|Denominator))\b| <Text>$"  # Brightspace
)
_TEAM_WORD = re.compile("team|group|gruppe|equipe|grupo|equipo")
_HTML_ENTITY = re.compile("&(amp|lt|gt|quot|#0?39);")
# Brightspace writes "#" before ids and usernames. A spreadsheet's error value, such as #N/A, keeps it.
_TEXT_PREFIX = re.compile(r"^#(?!N/A$|.*[!?]$)")
_INTEGER_AS_FLOAT = re.compile(r"^(\d+)\.0$")


@dataclass(frozen=True)
class Columns:
    """The columns of a roster's fields, and the conventions of the program that exported it."""

    indices: dict[str, int]
    """The column index of each field that the file has."""
    headers: dict[str, str]
    """The normalized header of each of those fields."""

    @property
    def is_canvas(self) -> bool:
        return "canvas" in self.indices

    @property
    def has_group_lists(self) -> bool:
        """Whether the team column is Moodle's comma-separated list of all of a student's groups."""
        return self.headers.get("team") in _MOODLE_GROUP_LIST_HEADERS

    @property
    def allows_blank_team(self) -> bool:
        """Whether a blank team means "no team", as in exports. In other files it may mean "as above"."""
        is_github_classroom = "identifier" in self.indices and self.headers.get("team") == "groupname"
        return self.is_canvas or self.has_group_lists or is_github_classroom

    def get_fields(self, row: SheetRow) -> dict[str, str]:
        """Return every field of `row` without the exporter's escaping. A missing field is an empty string."""
        fields = dict.fromkeys(_HEADERS, "")
        for field, index in self.indices.items():
            if index < len(row.cells):
                fields[field] = " ".join(row.cells[index].split())
        fields["login"] = _TEXT_PREFIX.sub("", fields["login"])
        if self.headers.get("sis") == "orgdefinedid":
            fields["sis"] = _TEXT_PREFIX.sub("", fields["sis"])
        for field in ("sis", "canvas", "identifier"):
            fields[field] = _INTEGER_AS_FLOAT.sub(r"\1", fields[field])
        # Moodle exports group names as HTML.
        fields["team"] = _HTML_ENTITY.sub(lambda entity: html.unescape(entity[0]), fields["team"])
        return fields


def score_header(cells: Sequence[str]) -> int:
    """Return the number of fields that `cells` name, or 0 if none of them identifies a student."""
    fields = {_FIELD_BY_HEADER[key][0] for key in map(normalize_label, cells) if key in _FIELD_BY_HEADER}
    return 0 if fields.isdisjoint(IDENTITY_FIELDS) else len(fields)


def find_columns(header: SheetRow) -> Columns:
    """Map the cells of `header` to fields. Raises `SheetError` if a field's column is ambiguous."""
    keys = [normalize_label(cell) for cell in header.cells]
    field_by_header = _FIELD_BY_HEADER
    if {"sisuserid", "sisloginid"} & set(keys):  # in Canvas's gradebook, "ID" is Canvas's internal id
        field_by_header = field_by_header | {"id": ("canvas", 1)}
    candidates = sorted(
        (*field_by_header[key], index) for index, key in enumerate(keys) if key in field_by_header
    )
    best: dict[str, tuple[int, int]] = {}
    for field, rank, index in candidates:
        best_rank, best_index = best.setdefault(field, (rank, index))
        if rank == best_rank and index != best_index:
            raise SheetError(
                f"line {header.line}: the columns {brief(header.cells[best_index])} and "
                f"{brief(header.cells[index])} mean the same; delete or rename one"
            )
    indices = {field: index for field, (_, index) in best.items()}
    if "team" not in indices:
        _check_no_team_column(header, keys)
    return Columns(indices, {field: keys[index] for field, index in indices.items()})


def normalize_label(label: str) -> str:
    """Return the start of `label`, a header or a role, without case, accents, spaces or punctuation."""
    decomposed = unicodedata.normalize("NFKD", label[:60].replace("#", "number").replace("(s)", "s"))
    return "".join(filter(str.isalnum, decomposed.casefold()))


def _check_no_team_column(header: SheetRow, keys: list[str]) -> None:
    """Raise `SheetError` if an unrecognized column may hold teams, rather than enrol everyone without one.

    A grade column is exempt, because an assignment can have a title such as "Group project".
    """
    if "sisloginid" in keys:
        return  # Canvas's totals for each assignment group have no syntax that marks them as grades
    is_moodle_gradebook = any(map(_MOODLE_GRADEBOOK_HEADER.match, keys))
    for cell, key in zip(header.cells, keys, strict=True):
        is_grade = _GRADE_HEADER.search(cell) or (is_moodle_gradebook and _MOODLE_GRADE_HEADER.search(cell))
        if _TEAM_WORD.search(key) and not is_grade:
            raise SheetError(
                f"line {header.line}: does the column {brief(cell)} hold the teams? "
                "If so, call it Team; if students play alone, delete it"
            )

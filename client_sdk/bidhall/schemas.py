"""Each game's messages as JSON Schema, generated from their types, for agents in other languages."""

import ast
import inspect
import textwrap
from itertools import pairwise
from typing import Any

import msgspec
from msgspec.inspect import StructType, Type, multi_type_info

from bidhall.plugins import get_messages

DIALECT = "https://json-schema.org/draft/2020-12/schema"


def build_schema(game: str) -> dict[str, Any]:
    """Return the JSON Schema of the messages of `game`. Raises `RulesError` if there is no such game.

    Its `properties` are `setup`, `turn`, `action` and `result`, which refer to the types in its `$defs`.
    """
    messages = get_messages(game)
    types = {name: getattr(messages, name) for name in ("setup", "turn", "action", "result")}
    schemas, definitions = msgspec.json.schema_components(types.values())
    received_structs = _find_structs(messages.setup, messages.turn, messages.result)
    for struct in received_structs | _find_structs(messages.action):
        if definition := definitions.get(struct.__name__):
            _add_field_descriptions(definition, struct)
            if struct not in received_structs and struct.__struct_config__.omit_defaults:
                _remove_null_defaults(definition)
    schema = {
        "$schema": DIALECT,
        "title": game,
        "description": f"The messages of {game}. A turn frame carries the `turn` message as `view`.",
        "type": "object",
        "properties": dict(zip(types, schemas, strict=True)),
        "additionalProperties": False,
        "$defs": definitions,
    }
    # Defaults may be tuples, which validators do not treat as arrays.
    return msgspec.json.decode(msgspec.json.encode(schema), type=dict[str, Any])


def _find_structs(*types: Any) -> set[type[msgspec.Struct]]:
    """Return every struct that occurs in `types`, at any depth."""
    structs: set[type[msgspec.Struct]] = set()
    pending: list[object] = list(multi_type_info(types))
    while pending:
        node = pending.pop()
        if isinstance(node, StructType):
            if node.cls not in structs:
                structs.add(node.cls)
                pending.extend(field.type for field in node.fields)
        elif isinstance(node, Type):
            pending.extend(msgspec.structs.astuple(node))
        elif isinstance(node, tuple):
            pending.extend(node)
    return structs


def _add_field_descriptions(definition: dict[str, Any], struct: type[msgspec.Struct]) -> None:
    """Copy the docstring under each field of `struct` into `definition`; Python keeps them only in source."""
    try:
        class_node = ast.parse(textwrap.dedent(inspect.getsource(struct))).body[0]
    except (OSError, TypeError):
        return
    encoded_names = dict(zip(struct.__struct_fields__, struct.__struct_encode_fields__, strict=True))
    properties = definition.get("properties", {})
    for statements in pairwise(ast.iter_child_nodes(class_node)):
        match statements:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(docstring))):
                if field_schema := properties.get(encoded_names.get(name)):
                    field_schema["description"] = inspect.cleandoc(docstring).replace("`None`", "`null`")


def _remove_null_defaults(definition: dict[str, Any]) -> None:
    """Disallow null in an action's optional fields: JSON writes NaN as null, so they must be left out."""
    for field_schema in definition.get("properties", {}).values():
        if field_schema.get("default", ...) is None and "anyOf" in field_schema:
            del field_schema["default"]
            options = [option for option in field_schema.pop("anyOf") if option != {"type": "null"}]
            field_schema.update(options[0] if len(options) == 1 else {"anyOf": options})
            if description := field_schema.get("description"):
                field_schema["description"] = description.replace("`null` for", "leave it out for")

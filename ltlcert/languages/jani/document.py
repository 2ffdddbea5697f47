"""The objects of a JANI file, with their types checked as they are read, and with their lines for messages."""

from collections.abc import Collection
from typing import Any

from ltlcert.base.errors import InputError, Place
from ltlcert.storage.json_syntax import parse_json, place_of_key


class Node:
    """One JSON object. `keys` lead to it from the top of the file."""

    __slots__ = ("fields", "file", "keys", "text")

    def __init__(self, fields: Any, keys: tuple[str | int, ...], text: str, file: str) -> None:
        self.fields, self.keys, self.text, self.file = fields, keys, text, file
        if not isinstance(fields, dict):
            raise self.invalid("an object must stand here")

    @property
    def place(self) -> Place:
        return place_of_key(self.text, self.file, self.keys)

    @property
    def name_line(self) -> int | None:
        return place_of_key(self.text, self.file, (*self.keys, "name")).line

    def invalid(self, cause: str, hint: str | None = None) -> InputError:
        return InputError(f"this is not valid JANI: {cause}", self.place, hint)

    def __contains__(self, key: str) -> bool:
        return key in self.fields

    def field(self, key: str, kind: type = object, within: Any = None) -> Any:
        """The value of a key that must be there, in this object or in one `within` it."""
        fields = self.fields if within is None else within
        value = fields.get(key) if isinstance(fields, dict) else None
        if value is None or not isinstance(value, kind) or (kind is int and isinstance(value, bool)):
            raise self.invalid(f'"{key}" is missing, or of the wrong type')
        return value

    def optional(self, key: str, kind: type, default: Any) -> Any:
        return self.field(key, kind) if key in self.fields else default

    def child(self, key: str, known: Collection[str] = ()) -> "Node":
        return Node(self.field(key), (*self.keys, key), self.text, self.file).having(known)

    def children(self, key: str, known: Collection[str] = ()) -> list["Node"]:
        """The objects in a list, which may be left out."""
        listed = enumerate(self.optional(key, list, ()))
        return [Node(item, (*self.keys, key, at), self.text, self.file).having(known) for at, item in listed]

    def named(self, key: str, known: Collection[str] = ()) -> dict[str, "Node"]:
        nodes: dict[str, Node] = {}
        for node in self.children(key, known):
            if nodes.setdefault(name := node.field("name", str), node) is not node:
                raise InputError(f'"{name}" is defined twice', node.place)
        return nodes

    def having(self, known: Collection[str]) -> "Node":
        """Tools add keys of their own. But one that is nearly a `known` key that is missing would be ignored unseen."""
        for key in self.fields if known else ():
            if key not in known and key != "comment" and not key.startswith("x-"):
                import difflib

                absent = [name for name in known if name not in self.fields]
                if meant := difflib.get_close_matches(key[:100].strip().lower(), absent, 1, 0.75):
                    raise self.invalid(f'unknown key "{key}"', f'did you mean "{meant[0]}"?')
        return self


def document_of(text: str, file: str) -> Node:
    return Node(parse_json(text, file, may_be_deep=True), (), text, file)

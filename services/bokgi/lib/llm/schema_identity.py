"""The form in which an answer's schema goes into the digest by which stored answers are found.

Pydantic writes class names and docstrings into a schema. They are no part of what is asked, so they are left out: to
rename a class, or reword its docstring, loses no paid answer.
"""

from typing import Any

Schema = dict[str, Any]


def without_class_names(schema: Schema) -> Schema:
    """Returns the schema with each class written out where it is used, and with no titles or class docstrings."""
    classes = schema.get("$defs", {})

    def strip_class(node: Schema) -> Schema:
        return strip({key: value for key, value in node.items() if key not in ("description", "$defs")})

    def strip(node: Schema) -> Schema:
        stripped = strip_class(classes[node["$ref"].rpartition("/")[2]]) if "$ref" in node else {}
        for key, value in node.items():
            if key == "properties":
                stripped[key] = {name: strip(field) for name, field in value.items()}
            elif key in ("anyOf", "allOf", "oneOf", "prefixItems"):
                stripped[key] = [strip(choice) for choice in value]
            elif key in ("items", "additionalProperties") and isinstance(value, dict):
                stripped[key] = strip(value)
            elif key not in ("title", "$ref"):
                stripped[key] = value
        return stripped

    return strip_class(schema)

"""What the stand-in answers when no script says otherwise."""

import hashlib


def default_answer(seen):
    if seen.schema is None:
        return "OK"
    if seen.schema_name == "proposal":
        return plan(hashlib.sha256(f"{seen.model}\n{seen.text}".encode()).hexdigest()[:8])
    answer = instance_of(seen.schema)
    if seen.schema_name == "vote" and "choice" in answer:
        answer |= {"justification": "It is the most complete.", "choice": 1}
    return answer


def plan(mark):
    """A valid plan of three steps, with the mark in each title."""
    steps = [
        {
            "id": number,
            "title": f"{verb} the work {mark}",
            "description": f"{verb} the work, and write down what came of it.",
            "depends_on": [number - 1] if number > 1 else [],
        }
        for number, verb in enumerate(["Scope", "Carry out", "Review"], start=1)
    ]
    return {
        "reasoning": "Each step needs the one before.",
        "steps": steps,
        "success_metrics": ["The review finds nothing missing."],
        "estimated_complexity": "medium",
    }


def instance_of(schema, root=None):
    """A least value that fits the schema, except that an array of enum items has each value once."""
    root = root or schema
    schema = _resolved(schema, root)
    if "const" in schema:
        return schema["const"]
    if "enum" in schema:
        return schema["enum"][0]
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return instance_of(options[0], root)
    kind = schema.get("type", "object")
    match (kind if isinstance(kind, str) else kind[0]).lower():
        case "object":
            return {name: instance_of(each, root) for name, each in schema.get("properties", {}).items()}
        case "array":
            return _array(schema, root)
        case "string":
            return "Some text.".ljust(schema.get("minLength", 0), ".")[: schema.get("maxLength")]
        case "integer" | "number":
            return int(schema.get("minimum", min(1, schema.get("maximum", 1))))
        case "boolean":
            return True
    return None


def _array(schema, root):
    if "prefixItems" in schema:
        return [instance_of(each, root) for each in schema["prefixItems"]]
    items = _resolved(schema.get("items", {}), root)
    if "enum" in items:
        return items["enum"][: schema.get("maxItems")]
    return [instance_of(items, root) for _ in range(schema.get("minItems", 0))]


def _resolved(schema, root):
    return root["$defs"][schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema

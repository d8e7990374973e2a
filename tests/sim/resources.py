"""Resource arithmetic and the text forms of resources and attributes."""

import json
import math
import re
from typing import Any, Callable, Iterable, Iterator

from .codec import Invalid, Message

# Thousandths of a scalar, or the members of a range or set.
Amount = int | frozenset[Any]


def _ranges(numbers: Iterable[int]) -> list[Message]:
    out: list[Message] = []
    for number in sorted(numbers):
        if out and out[-1]["end"] == number - 1:
            out[-1]["end"] = number
        else:
            out.append({"begin": number, "end": number})
    return out


def amount_of(resource: Message) -> Amount:
    if resource["type"] == "SCALAR":
        return math.floor(float(resource["scalar"]["value"]) * 1000 + 0.5)
    if resource["type"] == "SET":
        return frozenset(resource["set"].get("item", []))
    return frozenset(n for r in resource["ranges"].get("range", []) for n in range(r["begin"], r["end"] + 1))


def _value(kind: str, amount: Amount) -> Message:
    if isinstance(amount, int):
        return {"scalar": {"value": amount / 1000}}
    return {"set": {"item": sorted(amount)}} if kind == "SET" else {"ranges": {"range": _ranges(amount)}}


def value_text(value: Message) -> str:
    if value["type"] == "RANGES":
        return "[" + ", ".join(f"{r['begin']}-{r['end']}" for r in value["ranges"]["range"]) + "]"
    if value["type"] == "SET":
        return "{" + ", ".join(value["set"]["item"]) + "}"
    return f"{value['scalar']['value']:.15g}" if value["type"] == "SCALAR" else str(value["text"]["value"])


def _parse_value(text: str) -> Message:
    text = text.replace(" ", "")
    if text.startswith("["):
        spans = re.findall(r"(\d+)-(\d+)", text)
        members = frozenset(n for begin, end in spans for n in range(int(begin), int(end) + 1))
        return {"type": "RANGES", **_value("RANGES", members)}
    if text.startswith("{"):
        return {"type": "SET", "set": {"item": text[1:-1].split(",")}}
    if re.fullmatch(r"(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", text):
        return {"type": "SCALAR", "scalar": {"value": float(text)}}
    return {"type": "TEXT", "text": {"value": text}}


def parse_attributes(text: str) -> list[Message]:
    """Reads an agent's `--attributes`, such as `rack:r1;level:2`."""
    pairs = (item.split(":", 1) for item in text.split(";") if item)
    return [{"name": name, **_parse_value(value)} for name, value in pairs]


def parse_resources(text: str) -> list[Message]:
    """Reads an agent's `--resources`: JSON, or text such as `cpus:2;cpus(eng):1;ports:[1-9]`."""
    if text.startswith("["):
        return list(json.loads(text))
    out = parse_attributes(text)
    for resource in out:
        if found := re.fullmatch(r"(.+)\((.+)\)", resource["name"]):
            resource["name"], resource["role"] = found.groups()
    return out


def refined(resource: Message) -> Message:
    """A valid resource of any format in the format with `reservations`."""
    out = {key: value for key, value in resource.items() if key not in ("role", "reservation")}
    body = {"SCALAR": "scalar", "RANGES": "ranges", "SET": "set"}.get(resource["type"])
    if not resource["name"] or [key for key in ("scalar", "ranges", "set") if key in resource] != [body]:
        raise Invalid(f"Invalid {body or 'typed'} resource '{resource['name']}'")
    if body == "scalar" and resource["scalar"]["value"] != 0:
        if not 0.0005 <= resource["scalar"]["value"] < math.inf:
            raise Invalid("Invalid scalar resource: value <= 0")
    if body == "ranges":
        spans = [r["end"] - r["begin"] + 1 for r in resource["ranges"].get("range", [])]
        if min(spans, default=1) < 1 or sum(spans) != size(amount_of(resource)):
            raise Invalid("Invalid ranges resource: overlapping or inverted ranges")
    if "disk" in resource and resource["name"] != "disk":
        raise Invalid(f"DiskInfo should not be set for {resource['name']} resource")
    role, stack = resource.get("role", "*"), resource.get("reservations", [])
    if stack:
        if any("type" not in entry or entry.get("role", "*") == "*" for entry in stack):
            raise Invalid("Invalid reservation: 'type' and a 'role' other than '*' must be set")
        for parent, child in zip(stack, stack[1:]):
            if child["type"] != "DYNAMIC" or not child["role"].startswith(parent["role"] + "/"):
                raise Invalid(f"Invalid refined reservation: role '{child['role']}'")
        old = endpoint(out)
        if len(stack) == 1 and any(resource[k] != old.get(k) for k in resource.keys() - out.keys()):
            raise Invalid("Invalid resource format: 'role' or 'reservation' differs from 'reservations'")
    elif "reservation" in resource:
        if role == "*" or {"type", "role"} & resource["reservation"].keys():
            raise Invalid('Invalid reservation: role "*" cannot be dynamically reserved')
        out["reservations"] = [{"type": "DYNAMIC", "role": role, **resource["reservation"]}]
    elif role != "*":
        out["reservations"] = [{"type": "STATIC", "role": role}]
    return out


def endpoint(resource: Message) -> Message:
    """With the old fields beside `reservations`, where they can express it."""
    stack = resource.get("reservations", [])
    if len(stack) > 1:
        return resource
    out = resource | {"role": owner(resource)}
    if stack and stack[0]["type"] == "DYNAMIC":
        out["reservation"] = without(stack[0], "type", "role")
    return out


def without(message: Message, *keys: str) -> Message:
    return {key: value for key, value in message.items() if key not in keys}


def owner(resource: Message) -> str:
    return str(resource["reservations"][-1]["role"]) if resource.get("reservations") else "*"


def is_within(role: str, ancestor: str) -> bool:
    return role == ancestor or role.startswith(ancestor + "/")


def is_volume(resource: Message) -> bool:
    return "persistence" in resource.get("disk", {})


def size(amount: Amount) -> float:
    return amount / 1000 if isinstance(amount, int) else len(amount)


def _labels(entry: Message) -> list[tuple[str, str]]:
    return sorted((item["key"], item.get("value", "")) for item in entry.get("labels", {}).get("labels", []))


def _identity(resource: Message) -> str:
    stack = [
        (entry["type"], entry["role"], entry.get("principal"), "labels" in entry, _labels(entry))
        for entry in resource.get("reservations", [])
    ]
    disk = resource.get("disk")
    return repr(
        (
            resource["name"],
            resource["type"],
            stack,
            resource.get("allocation_info", {}).get("role"),
            resource.get("provider_id"),
            "revocable" in resource,
            "shared" in resource,
            disk is not None
            and (json.dumps(disk.get("source"), sort_keys=True), disk.get("persistence", {}).get("id")),
        )
    )


def _is_whole(resource: Message) -> bool:
    source = resource.get("disk", {}).get("source", {})
    return is_volume(resource) or source.get("type") in ("MOUNT", "BLOCK") or "id" in source


class Resources:
    """An immutable sum of resources in the refined format."""

    def __init__(self, resources: Iterable[Message] = ()) -> None:
        self._items: dict[str, tuple[Message, Amount]] = {}
        for resource in resources:
            self._add(_identity(resource), resource, amount_of(resource))

    def _add(self, key: str, resource: Message, amount: Amount) -> None:
        if key in self._items and "shared" not in resource:
            held: Any = self._items[key][1]
            amount = held + amount if isinstance(amount, int) else held | amount
        if amount:
            self._items[key] = resource, amount

    def __iter__(self) -> Iterator[Message]:
        return (resource | _value(resource["type"], amount) for resource, amount in self._items.values())

    def __bool__(self) -> bool:
        return bool(self._items)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Resources) and self.contains(other) and other.contains(self)

    def __add__(self, other: "Resources") -> "Resources":
        out = Resources()
        out._items = dict(self._items)
        for key, (resource, amount) in other._items.items():
            out._add(key, resource, amount)
        return out

    def __sub__(self, other: "Resources") -> "Resources":
        out = Resources()
        for key, (resource, amount) in self._items.items():
            taken: Any = other._items.get(key, (resource, type(amount)()))[1]
            out._add(key, resource, max(amount - taken, 0) if isinstance(amount, int) else amount - taken)
        return out

    def contains(self, other: "Resources") -> bool:
        for key, (resource, amount) in other._items.items():
            held: Any = self._items.get(key, (resource, type(amount)()))[1]
            if not (held == amount if _is_whole(resource) else held >= amount):
                return False
        return True

    def where(self, keep: Callable[[Message], Any]) -> "Resources":
        out = Resources()
        out._items = {key: item for key, item in self._items.items() if keep(item[0])}
        return out

    def allocated(self, role: str) -> "Resources":
        return Resources(resource | {"allocation_info": {"role": role}} for resource in self)

    def unallocated(self) -> "Resources":
        return Resources(without(resource, "allocation_info") for resource in self)

    def quantities(self) -> dict[str, float]:
        """The sum of each scalar."""
        sums: dict[str, int] = {}
        for resource, amount in self._items.values():
            if isinstance(amount, int):
                sums[resource["name"]] = sums.get(resource["name"], 0) + amount
        return {name: amount / 1000 for name, amount in sums.items()}

    def __str__(self) -> str:
        return "; ".join(map(_text, self))


def _text(resource: Message) -> str:
    def reservation(entry: Message) -> str:
        parts = [entry[key] for key in ("type", "role", "principal") if key in entry]
        labels = ", ".join(f"{key}: {value}" for key, value in _labels(entry))
        return "(" + ",".join(parts + (["{" + labels + "}"] if labels else [])) + ")"

    text = resource["name"]
    if "allocation_info" in resource:
        text += f"(allocated: {resource['allocation_info']['role']})"
    if resource.get("reservations"):
        text += f"(reservations: [{', '.join(map(reservation, resource['reservations']))}])"
    if is_volume(resource):
        disk = resource["disk"]
        text += f"[{disk['persistence']['id']}:{disk.get('volume', {}).get('container_path', '')}]"
    return f"{text}:{value_text(resource)}"


def total(parts: Iterable[Resources]) -> Resources:
    return sum(parts, Resources())


def checked(resources: Iterable[Message], role: str = "") -> Resources:
    """Validates a client's resources. Those without an allocation get `role`, as on ACCEPT."""
    default = {"allocation_info": {"role": role}} if role else {}
    return Resources(default | refined(resource) for resource in resources)

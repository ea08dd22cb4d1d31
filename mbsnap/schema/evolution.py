"""Whether files written under one schema still load, and mean the same, under another."""

import json
from collections.abc import Iterator
from typing import Any

from mbsnap.errors import near_names
from mbsnap.findings import Finding, finding
from mbsnap.schema.containers import item_of
from mbsnap.schema.headers import stock
from mbsnap.schema.redirects import Redirects, redirect_line, reflected_name, renamed_type
from mbsnap.schema.tightening import tightened
from mbsnap.schema.vocabulary import NEVER_SAVED, ref_target

Json = dict[str, Any]

_CORE_PACKAGES = ("/Script/CoreUObject", "/Script/GameplayTags")
_NEVER_SAVED = set(NEVER_SAVED)
_UNKNOWN: Any = object()


def compare_schemas(old: Json, new: Json, redirects: Redirects, file: str) -> list[Finding]:
    comparison = _Comparison(old, new, redirects, file)
    return [*comparison.roots(ref_target(old), ref_target(new)), *comparison.run()]


class _Comparison:
    def __init__(self, old: Json, new: Json, redirects: Redirects, file: str) -> None:
        self._old, self._new = _defined(old.get("$defs", {})), _defined(new.get("$defs", {}))
        self._redirects = redirects
        self._file = file
        self._successors = {
            name: _match(self._new, *self._type_steps(name), name) for name in self._old
        }
        self._added = [name for name in self._new if name not in self._successors.values()]

    def roots(self, old: str, new: str) -> Iterator[Finding]:
        if old and new and self._current(old).lower() != new.lower():
            message = f"the root was {old} and is now {new}"
            yield self._finding("member-retyped", old, message, old=old, new=new)

    def run(self) -> Iterator[Finding]:
        found = {name: list(self._type(name)) for name in self._old}
        for name, findings in found.items():
            # A change to an inherited member is reported once, in the base.
            bases = self._old[name].get("x-unreal-bases", [])
            inherited = {_essence(item) for base in bases for item in found.get(base, [])}
            for item in findings:
                own = "." not in item.path and item.rule != "undefined-type"
                if own or _essence(item) not in inherited:
                    yield item
        for name in self._added:
            if not _is_engine(name, self._new[name]):
                yield self._finding("member-added", name, f"a new {_kind(self._new[name])}")

    def _finding(self, rule: str, path: str, message: str, **details: Any) -> Finding:
        return finding(rule, self._file, path, message, **details)

    def _lost(
        self, rule: str, path: str, message: str, line: str | None, **details: Any
    ) -> Finding:
        if line:
            message += f"; if it was renamed, add {line}"
            details["redirect"] = line
        return self._finding(rule, path, message, **details)

    def _type_steps(self, name: str) -> list[str]:
        reflected = reflected_name(name)
        return [name.removesuffix(reflected) + new for new in self._redirects.type_steps(reflected)]

    def _chain(self, path: str, steps: list[str], current: str, line: str) -> Iterator[Finding]:
        old = path.rpartition(".")[2]
        if steps and current.lower() not in (old.lower(), steps[0].lower()):
            message = f"Unreal follows no chain, so {old} stops at {steps[0]} and is lost"
            message += f"; in place of its redirect, write {line}"
            yield self._finding("redirect-chain", path, message, redirect=line)

    def _current(self, old_type: str) -> str:
        return self._successors.get(old_type) or renamed_type(old_type, self._redirects)

    def _type(self, name: str) -> Iterator[Finding]:
        old, successor = self._old[name], self._successors[name]
        if successor:
            line = _type_line(name, old, successor, self._new[successor])
            yield from self._chain(name, self._type_steps(name), successor, line)
        if not successor:
            if not _is_engine(name, old):
                yield self._removed_type(name)
        elif (was := _kind(old)) != (now := _kind(self._new[successor])):
            yield self._finding("member-retyped", name, f"{was} became {now}", old=was, new=now)
        elif was == "enum":
            if old.get("x-unreal-flags") and not self._new[successor].get("x-unreal-flags"):
                message = "it no longer holds flags, so a saved combination of them is invalid"
                yield self._finding("enum-changed", name, message, old="flags", new=None)
            yield from self._enum(name, successor)
        elif not _is_engine(name, old):
            yield from self._undefined_base(name, successor)
            own = (one | {"properties": {}} for one in (old, self._new[successor]))
            yield from self._tightened(name, *own)
            yield from self._struct(name, successor)

    def _tightened(self, path: str, old: Json, new: Json) -> Iterator[Finding]:
        if keywords := list(tightened(old, new)):
            message = f"old files may no longer be valid, since this changed: {', '.join(keywords)}"
            yield self._finding("member-retyped", path, message, evidence={"keywords": keywords})

    def _removed_type(self, name: str) -> Finding:
        old = self._old[name]
        kind, line = _kind(old), None
        alike = [added for added in self._added if _names(self._new[added]) == _names(old)]
        if len(alike) == 1 and _names(old):
            line = _type_line(name, old, alike[0], self._new[alike[0]])
        message = f"the new schema lacks this {kind}"
        if kind == "enum":
            return self._lost("enum-changed", name, message, line, old=_values(old), new=None)
        return self._lost("member-removed", name, message, line)

    def _undefined_base(self, name: str, successor: str) -> Iterator[Finding]:
        old, kept = self._old[name], self._new[successor].get("x-unreal-bases", [])
        for base in old.get("x-unreal-bases", [])[-1:] if old.get("x-unreal-open") else []:
            if not _match(dict.fromkeys(kept), self._current(base)):
                message = (
                    f"{base} is no longer a base, and is undefined: old files may lose its members"
                )
                yield self._finding("undefined-type", name, message)

    def _enum(self, name: str, successor: str) -> Iterator[Finding]:
        old, new = _values(self._old[name]), _values(self._new[successor])
        pairs = {value: self._enumerator(successor, value) for value in old}
        added = [value for value in new if value not in pairs.values()]
        owner = _path(successor, self._new[successor])
        for value, current in pairs.items():
            path, number = f"{name}.{value}", old[value]
            if current:
                steps = self._redirects.enumerator_steps(successor, value)
                yield from self._chain(path, steps, current, _value_line(owner, value, current))
            if not current:
                alike = next((a for a in added if number is not None and new[a] == number), None)
                line = _value_line(owner, value, alike or "")
                was, message = "unknown" if number is None else number, "the enumerator is gone"
                yield self._lost("enum-changed", path, message, alike and line, old=was, new=None)
            elif number is not None and number != new[current]:
                now = "unknown" if new[current] is None else new[current]
                message = f"its number was {number} and is now {now}"
                yield self._finding("enum-changed", path, message, old=number, new=now)
        for value in added:
            yield self._finding("member-added", f"{successor}.{value}", "a new enumerator")

    def _enumerator(self, enum: str, value: str) -> str | None:
        return _match(
            _values(self._new[enum]), value, *self._redirects.enumerator_steps(enum, value)
        )

    def _member(self, struct: str, name: str) -> str | None:
        """As in migrate, a name that is still declared is not redirected."""
        return _match(
            self._new[struct].get("properties", {}), name, *self._member_steps(struct, name)
        )

    def _member_steps(self, struct: str, name: str) -> list[str]:
        owners = [struct, *self._new[struct].get("x-unreal-bases", [])]
        return self._redirects.member_steps(owners, name)

    def _struct(self, name: str, successor: str) -> Iterator[Finding]:
        old, new = _members(self._old[name]), _members(self._new[successor])
        pairs = {member: self._member(successor, member) for member in old}
        added = [member for member in new if member not in pairs.values()]
        unclaimed, package = list(added), self._new[successor].get("x-unreal-package", "")
        saved = [member for member in old if not _flags(old[member]) & _NEVER_SAVED]
        yield from self._reused_members(name, successor, saved)
        for member, current in pairs.items():
            path, was = f"{name}.{member}", self._spelling(old[member], old=True)
            if not current:
                if old[member].get("x-unreal-deprecated"):
                    continue  # Unreal never saves it
                alike = [other for other in unclaimed if self._spelling(new[other]) == was]
                line = None
                if alike:
                    guess = (near_names(member, alike) or alike)[0]
                    unclaimed.remove(guess)
                    line = redirect_line(successor, member, guess, package)
                yield self._lost("member-removed", path, "old files lose this member", line)
            elif member in saved and (flags := _flags(new[current]) - _flags(old[member])):
                where = "" if flags & _NEVER_SAVED else " outside the editor"
                message = f"it is now {' and '.join(sorted(flags))}, so its value is lost{where}"
                yield self._finding("member-removed", path, message)
            elif was != (now := self._spelling(new[current])):
                yield self._finding("member-retyped", path, f"{was} became {now}", old=was, new=now)
            else:
                yield from self._tightened(path, old[member], new[current])
                defaults = _default(old[member]), _default(new[current])
                yield from self._defaults(path, old[member], *defaults)
            if current and member in saved and member.lower() != current.lower():
                steps, direct = (
                    self._member_steps(successor, member),
                    redirect_line(successor, member, current, package),
                )
                yield from self._chain(path, steps, current, direct)
                for rival in [
                    other for other in saved if other != member and pairs[other] == current
                ][:1]:
                    message = f"old files hold both {member} and {rival}, and both become {current}"
                    yield self._finding("redirect-conflict", path, message)
        for member in added:
            default = new[member].get("default", _UNKNOWN)
            effect = "its default is unknown"
            if default is not _UNKNOWN:
                effect = f"old files get {_shown(default)}"
            message = f"a new {self._spelling(new[member])}; {effect}"
            yield self._finding("member-added", f"{successor}.{member}", message)

    def _reused_members(self, name: str, successor: str, saved: list[str]) -> Iterator[Finding]:
        """Report each redirect that old files need, and whose old name is declared again."""
        owners = [successor, *self._new[successor].get("x-unreal-bases", [])]
        declared = list(_members(self._new[successor]))
        had = dict.fromkeys(saved)
        for old, new, _ in self._redirects.reused_members(owners, declared):
            # If the old release had both names, the redirect dates from before it.
            if (member := _match(had, old)) and not _match(had, new):
                message = (
                    f"it is redirected to {new} but is also declared, so a file may be of either "
                    "layout; give the new member another name, or migrate old files with --move"
                )
                path, evidence = f"{name}.{member}", {"redirected_to": new}
                yield self._finding("redirect-conflict", path, message, evidence=evidence)

    def _spelling(self, node: Json, old: bool = False) -> str:
        """A type as C++ would put it. An `old` one gets its new names."""
        name = str(node.get("x-unreal-type", node.get("type", "any")))
        if target := ref_target(node):
            if old:
                target = self._current(target)
            return f"TEnumAsByte<{target}>" if name == "TEnumAsByte" else target
        parts = node.get("x-unreal-key"), item_of(node)
        inner = [self._spelling(part, old) for part in parts if isinstance(part, dict)]
        if name == "fixed-array" and inner:
            return f"{inner[0]}[{node.get('maxItems', '')}]"
        return f"{name}<{', '.join(inner)}>" if inner else name

    def _defaults(self, path: str, node: Json, old: Any, new: Any) -> Iterator[Finding]:
        """`node` is the type in the old schema."""
        name = ref_target(node)
        successor = self._successors.get(name)
        if old is _UNKNOWN:
            if new is not _UNKNOWN:
                message = f"the default was unknown and is now {_shown(new)}"
                message += ", so old files that omit the member may change meaning"
                yield self._finding("unknown-default", path, message, old=None, new=new)
        elif successor and isinstance(old, dict) and isinstance(new, dict):
            yield from self._struct_defaults(path, name, successor, old, new)
        elif isinstance(old, list | dict) and (items := _paired_items(node, old, new)):
            for step, *item in items:
                yield from self._defaults(path + step, *item)
        elif _shown(self._comparable(node, old, True)) != _shown(self._comparable(node, new)):
            message = f"the default was {_shown(old)} and is now {_shown(new)}"
            now = None if new is _UNKNOWN else new
            message += ", so old files that omit the member change meaning"
            yield self._finding("default-changed", path, message, old=old, new=now)

    def _struct_defaults(
        self, path: str, name: str, successor: str, old: Json, new: Json
    ) -> Iterator[Finding]:
        for member, node in _members(self._old[name]).items():
            current = self._member(successor, member)
            now = _members(self._new[successor]).get(current or "")
            if not current or not now or self._spelling(node, True) != self._spelling(now):
                continue
            if _flags(node) or _flags(now):
                continue  # a struct's default leaves it out
            # A change to the struct's own default is reported once, in the struct.
            step = f"{path}.{member}"
            own = list(self._defaults(step, node, _default(node), _default(now)))
            values = old.get(member, _UNKNOWN), new.get(current, _UNKNOWN)
            yield from (item for item in self._defaults(step, node, *values) if item not in own)

    def _comparable(self, node: Json, value: Any, old: bool = False) -> Any:
        successor = self._successors.get(ref_target(node))
        if isinstance(value, str) and successor:
            return ((old and self._enumerator(successor, value)) or value).lower()
        if isinstance(value, str) and node.get("x-unreal-type") == "FName":
            return value.lower()
        return float(value) if type(value) is int and node.get("type") == "number" else value


def _paired_items(node: Json, old: Any, new: Any) -> list[tuple[str, Json, Any, Any]]:
    """The path step, type and two values of each item, when two containers line up."""
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        item = node.get("x-unreal-item") or node.get("items", {})
        return [(f"[{at}]", item, old[at], new[at]) for at in range(len(old))]
    if isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
        parts, other = _members(node), node.get("additionalProperties") or {}
        return [(f"[{_shown(key)}]", parts.get(key, other), old[key], new[key]) for key in old]
    return []


def _defined(definitions: Json) -> Json:
    return {
        name: definition
        for name, definition in definitions.items()
        if isinstance(definition, dict) and _kind(definition) != "unknown"
    }


def _match(known: Json, *names: str | None) -> str | None:
    """The known spelling of the first name that is known. Unreal's names ignore case."""
    for name in filter(None, names):
        if name in known:
            return name
        if found := next((other for other in known if other.lower() == name.lower()), None):
            return found
    return None


def _kind(definition: Json) -> str:
    return str(definition.get("x-unreal-kind", "enum" if "enum" in definition else "struct"))


def _is_engine(name: str, definition: Json) -> bool:
    # The rest of /Script/Engine comes from sources, and so is compared.
    package = definition.get("x-unreal-package", "")
    return package in _CORE_PACKAGES or f"{package}.{name}" in stock.HEADERS


def _members(definition: Json) -> dict[str, Json]:
    members = definition.get("properties", {})
    return {name: node if isinstance(node, dict) else {} for name, node in members.items()}


def _flags(member: Json) -> set[str]:
    return {flag for flag in (*_NEVER_SAVED, "editor-only") if member.get(f"x-unreal-{flag}")}


def _values(enum: Json) -> Json:
    return dict(enum.get("x-unreal-values") or dict.fromkeys(map(str, enum.get("enum", []))))


def _names(definition: Json) -> set[str]:
    return {*_members(definition), *_values(definition)}


def _default(node: Json) -> Any:
    return node.get("default", node.get("x-unreal-partial-default", _UNKNOWN))


def _path(name: str, definition: Json) -> str:
    return f"{definition.get('x-unreal-package', '')}.{reflected_name(name)}".lstrip(".")


def _type_line(name: str, old: Json, successor: str, new: Json) -> str:
    before, after = _path(name, old), _path(successor, new)
    return f'+{_kind(old).title()}Redirects=(OldName="{before}",NewName="{after}")'


def _value_line(enum: str, old: str, new: str) -> str:
    return f'+EnumRedirects=(OldName="{enum}",ValueChanges=(("{old}","{new}")))'


def _shown(value: Any) -> str:
    """As text, in which 0.0 and -0.0 differ."""
    return "unknown" if value is _UNKNOWN else json.dumps(value, ensure_ascii=False)


def _essence(item: Finding) -> tuple[str, str, str]:
    """Return what a change is, whichever type it was found in."""
    facts = [item.details.get(key) for key in ("old", "new", "evidence")]
    return item.rule, item.path.partition(".")[2], repr(facts)

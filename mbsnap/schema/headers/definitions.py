"""The JSON Schema of each struct and enum, with notes on what the sources leave unknown."""

from collections.abc import Iterable
from functools import cache, partial
from pathlib import Path
from typing import Any

from mbsnap.findings import Finding, finding
from mbsnap.schema.containers import keywords_for
from mbsnap.schema.headers import engine, syntax
from mbsnap.schema.headers.arithmetic import Single
from mbsnap.schema.headers.constants import Scope
from mbsnap.schema.headers.construction import Construction
from mbsnap.schema.headers.files import Modules
from mbsnap.schema.headers.index import Index, is_engine
from mbsnap.schema.headers.members import Property
from mbsnap.schema.headers.overlay import apply_overlay, overlay_enums
from mbsnap.schema.headers.scan import Declaration
from mbsnap.schema.headers.syntax import CppType
from mbsnap.schema.headers.unreflected import unreflected_members
from mbsnap.schema.headers.values import UNDEFINED, Unknown, unknowns
from mbsnap.schema.store import SCHEMAS

Json = dict[str, Any]

_JSON_TYPES: dict[str, str | list[str]] = {
    "bool": "boolean",
    **dict.fromkeys(("float", "double"), "number"),
    **dict.fromkeys((*engine.STRINGS, "FName", "FGuid"), "string"),
    **dict.fromkeys(("soft-object", "FSoftObjectPath", "FSoftClassPath"), "string"),
    **{name: ["string", "integer"] for name in ("FDateTime", "FTimespan")},
    **{name: ["string", "object"] for name in ("FText", "FPrimaryAssetId")},
    "FGameplayTagContainer": ["array", "object", "string"],
    "object": ["string", "object", "null"],
    "FInstancedStruct": ["object", "string"],
}


class Definitions:
    """Builds `$defs` for some names and for all that they reach."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._construction = Construction(index)
        self._values = self._construction.values
        self._unreflected_members = cache(partial(unreflected_members, index.defining))
        self._modules = Modules()
        self._wanted: list[str] = []
        self._holds_any_struct = False
        self.notes: dict[tuple[str, str, str], Finding] = {}

    def build(self, names: Iterable[str]) -> Json:
        built: Json = {}
        self._wanted = list(names)
        while self._wanted:
            name = self._wanted.pop()
            if name not in built:
                built[name] = self._definition(name)
        for name, definition in built.items():
            apply_overlay(name, definition, built)
        return dict(sorted(built.items()))

    def _definition(self, name: str) -> Json:
        declaration = self._index.find(name)
        if not declaration:
            return {"x-unreal-kind": "unknown"}
        return self._enum(declaration) if declaration.kind == "enum" else self._struct(declaration)

    def _enum(self, enum: Declaration) -> Json:
        values = self._values.numbers.enumerators(enum)
        is_flags = enum.specifiers & {"flags", "bitflags", "meta.bitflags"}
        return {
            **({} if is_flags else {"type": "string", "enum": list(values)}),
            **_heading(enum, self._modules),
            **({"x-unreal-flags": True} if is_flags else {}),
            **({} if enum.scoped else {"x-unreal-unscoped": True}),
            "x-unreal-values": values,
            "x-unreal-underlying": syntax.named_type(enum.base).name,
        }

    def _struct(self, struct: Declaration) -> Json:
        self._index.require_finite(struct)
        definition = {"type": "object", **_heading(struct, self._modules)}
        if bases := [item.base for item in self._index.lineage(struct) if item.base]:
            definition["x-unreal-bases"] = bases
        if base := self._index.undefined_base(struct):
            definition["x-unreal-open"] = True
            cause = f"its base {base} is not defined in these sources, so it may have more members"
            self._note("undefined-type", struct, struct.at, struct.name, cause)
        if is_engine(struct) and "native" in struct.specifiers:
            definition["x-unreal-native"] = True
        if names := self._unreflected(struct):
            definition["x-unreal-unreflected"] = names
        self._wanted += filter(self._index.find, overlay_enums(struct.name))
        defaults = self._construction.statements.spread(struct, self._default(struct))
        members = self._index.members(struct)
        definition["properties"] = {
            # A deprecated member keeps its suffix only beside a live one of the same name.
            member.name
            if member.reflected_name in members
            else member.reflected_name: self._member(struct, member, defaults[member.name])
            for member in members.values()
        }
        return definition

    def _unreflected(self, struct: Declaration) -> list[str]:
        names = []
        for owner in self._index.lineage(struct):
            for name, at in self._unreflected_members(owner).items():
                names.append(name)
                cause = "it has no UPROPERTY, so Unreal's serialisers leave it out"
                self._note("unreflected-member", owner, at, f"{owner.name}.{name}", cause)
        return list(dict.fromkeys(names))

    def _default(self, struct: Declaration) -> Any:
        """Unreal makes its native structs with ForceInit."""
        if struct.kind == "class":
            return self._construction.new_object(struct)
        if is_engine(struct) and "native" in struct.specifiers:
            argument = syntax.parse_expression("{ForceInit}")
            assert argument is not None
            return self._values.evaluate(argument, CppType(struct.name), Scope(struct.source))
        return self._construction.default(struct, zeroed=False)

    def _member(self, struct: Declaration, member: Property, value: Any) -> Json:
        undefined: list[str] = []
        node = self._type(member.type, self._construction.scope(member.owner), undefined)
        if member.description:
            node["description"] = member.description
        if member.configured and struct.kind == "class":
            value = Unknown("an ini file may set it")
        default = self._canonical(value, member.type)
        missing = unknowns(default)
        declaration = self._values.declaration(member.type)
        if not missing and default is not None:
            node["default"] = default
        elif declaration and declaration.kind != "enum":
            node["x-unreal-partial-default"] = self._known_part(default, declaration)
        node.update({f"x-unreal-{flag}": True for flag in member.flags})
        path = f"{struct.name}.{member.reflected_name}"
        for name in dict.fromkeys(undefined):
            cause = f"{name} is not defined in these sources, so any value passes"
            self._note("undefined-type", member.owner, member.at, path, cause)
        causes = [unknown.cause for unknown in missing if unknown is not UNDEFINED]
        # An undefined type is noted once, where it is used, and not again for its default.
        if causes and not (undefined or member.type.name in engine.OPAQUE or is_engine(struct)):
            cause = f"the default is unknown: {causes[0]}"
            self._note("unknown-default", member.owner, member.at, path, cause)
        return node

    def _type(self, cpp_type: CppType, scope: Scope, undefined: list[str]) -> Json:
        name = cpp_type.name
        inner = [self._type(argument, scope, undefined) for argument in cpp_type.arguments]
        node: Json = {}
        # Unreal allows no such nesting, and each level repeats the one below.
        is_deep = any(one.arguments for outer in cpp_type.arguments for one in outer.arguments)
        if name in engine.INTEGER_RANGES:
            low, high = engine.INTEGER_RANGES[name]
            node = {"type": "integer", "minimum": low, "maximum": high}
        elif name in _JSON_TYPES:
            node = {"type": _JSON_TYPES[name]}
            if name == "FInstancedStruct":
                self._want_every_struct()
        elif name in ("TArray", "TSet", "fixed-array"):
            node = keywords_for(name, inner[0], usual_form_only=is_deep)
            if size := self._values.size(cpp_type, scope):
                node["maxItems"] = size
        elif name == "TMap":
            key, value = inner
            node = keywords_for(name, value, key, usual_form_only=is_deep) | {"x-unreal-key": key}
        elif name == "TOptional":
            node = {"x-unreal-item": inner[0]}
        elif name == "TEnumAsByte":
            node = inner[0]
        elif self._index.find(name) or not (cpp_type.is_template or name in self._index.delegates):
            self._wanted.append(name)
            if not self._index.find(name):
                if name not in engine.OPAQUE:
                    undefined.append(name)
                elif name == "FInstancedStructContainer":
                    self._want_every_struct()
            return {"$ref": f"#/$defs/{name}"}
        else:
            undefined.append(name)
        return {**node, "x-unreal-type": name}

    def _want_every_struct(self) -> None:
        if not self._holds_any_struct:
            self._holds_any_struct = True
            declared = self._index.declarations()
            self._wanted += (d.name for d in declared if d.kind == "struct" and not is_engine(d))

    def _canonical(self, value: Any, cpp_type: CppType) -> Any:
        """The value as `convert` writes it, without the members that a healthy file may lack."""
        declaration = self._values.declaration(cpp_type)
        if isinstance(value, Single):
            return value.shortest()
        if not isinstance(value, dict | list):
            return int(value) if isinstance(value, int) and not isinstance(value, bool) else value
        if cpp_type.name == "TMap":
            key, item = cpp_type.arguments
            if isinstance(value, dict):
                return {name: self._canonical(held, item) for name, held in value.items()}
            return [
                {"key": self._canonical(e["key"], key), "value": self._canonical(e["value"], item)}
                for e in value
            ]
        if cpp_type.name == "TOptional":
            return self._canonical(value, cpp_type.arguments[0])
        if isinstance(value, list):
            return [self._canonical(item, cpp_type.arguments[0]) for item in value]
        if not declaration:
            return dict(value)
        members = {
            member.name: self._canonical(value[member.name], member.type)
            for member in self._index.members(declaration).values()
            if not member.flags and value[member.name] is not None
        }
        return {**members, "": UNDEFINED} if self._index.undefined_base(declaration) else members

    def _known_part(self, value: Any, struct: Declaration) -> Json:
        known: Json = {}
        for member in [] if isinstance(value, Unknown) else self._index.members(struct).values():
            if member.name not in value:
                continue
            held, inner = value[member.name], self._values.declaration(member.type)
            if not unknowns(held):
                known[member.name] = held
            elif inner and inner.kind != "enum":
                known[member.name] = self._known_part(held, inner)
        return known

    def _note(self, rule: str, owner: Declaration, at: int, path: str, cause: str) -> None:
        """An inherited member is noted once, under the type that declares it where possible."""
        file, line = owner.source.file, owner.source.line(at)
        note = finding(rule, file, path, f"line {line}: {cause}", line=line)
        struct, _, member = path.partition(".")
        key = (file, member or struct, note.message)
        if key not in self.notes or struct == owner.name:
            self.notes[key] = note


def _heading(declaration: Declaration, modules: Modules) -> Json:
    file = declaration.source.file
    if is_engine(declaration):
        package = file.partition(".")[0]
    else:
        built_in = Path(file).resolve().is_relative_to(SCHEMAS.resolve())
        package = "" if built_in else modules.package(Path(file))
    heading = {
        "x-unreal-kind": declaration.kind,
        "description": declaration.description,
        "x-unreal-package": package,
    }
    return {key: value for key, value in heading.items() if value}

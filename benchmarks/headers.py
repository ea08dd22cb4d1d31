"""How much of real source trees `mbsnap schema generate` recovers, and how fast.

    python benchmarks/headers.py PLUGIN_FOLDER...

The count that it is held against shares no code with mbsnap: it reads lines and counts braces.
"""

import json
import re
import subprocess
import sys
import time
from pathlib import Path

from jsonschema import Draft202012Validator

COMMENT_OR_STRING = re.compile(r'"(?:\\.|[^"\\\n])*"|//[^\n]*|/\*.*?\*/', re.DOTALL)
PARENTHESES = re.compile(r"\([^()]*\)")
COLUMNS = ("Tree", "USTRUCT", "UENUM", "UPROPERTY", "Known defaults", "Metaschema", "Seconds")


def without_parentheses(text: str) -> str:
    while PARENTHESES.search(text):
        text = PARENTHESES.sub(" ", text)
    return text


def declared_name(text: str) -> str:
    """The last word before any base list, initialiser, bit width or array size."""
    head = re.split(r"[=:{\[;]", without_parentheses(text).replace("::", " "))[0]
    return re.findall(r"\w+", head.replace(" final", ""))[-1]


def count(tree: Path) -> tuple[set[str], set[str], set[tuple[str, str]]]:
    structs, enums, members = set(), set(), set()
    for header in tree.rglob("*.h"):
        if {"ThirdParty", "Intermediate"} & set(header.relative_to(tree).parts):
            continue
        lines = COMMENT_OR_STRING.sub("", header.read_text("utf-8-sig", "replace")).splitlines()
        struct, depth = None, 0
        for number, line in enumerate(lines):
            if macro := re.match(r"\s*U(STRUCT|ENUM|PROPERTY)\s*\(", line):
                name = declared_name(" ".join(lines[number : number + 20]))
                if macro[1] == "STRUCT":
                    struct, depth = name, 0
                    structs.add(name)
                elif macro[1] == "ENUM":
                    enums.add(name)
                elif struct:
                    members.add((struct, name.removesuffix("_DEPRECATED")))
            depth += line.count("{") - line.count("}")
            if "}" in line and depth == 0:
                struct = None
    return structs, enums, members


def measure(tree: Path) -> tuple[list[str], bool]:
    command = [sys.executable, "-m", "mbsnap", "schema", "generate", str(tree)]
    start = time.perf_counter()
    process = subprocess.run(command, capture_output=True, check=False)
    seconds = time.perf_counter() - start
    if process.returncode:
        sys.exit(process.stderr.decode(errors="replace"))
    schema = json.loads(process.stdout)
    valid = Draft202012Validator(Draft202012Validator.META_SCHEMA).is_valid(schema)
    kinds = {name: item["x-unreal-kind"] for name, item in schema["$defs"].items()}
    nodes = {
        (name, member.removesuffix("_DEPRECATED")): node
        for name, item in schema["$defs"].items()
        for member, node in item.get("properties", {}).items()
    }
    structs, enums, members = count(tree)
    pairs = [
        (sum(kinds.get(name) == "struct" for name in structs), len(structs)),
        (sum(kinds.get(name) == "enum" for name in enums), len(enums)),
        (len(members & nodes.keys()), len(members)),
    ]
    for struct, member in sorted(members - nodes.keys()):
        print(f"not recovered: {struct}.{member}", file=sys.stderr)
    known = sum("default" in nodes.get(member, {}) for member in members)
    cells = [tree.name, *(f"{found:,} of {total:,}" for found, total in pairs), f"{known:,}"]
    complete = valid and all(found == total for found, total in pairs)
    return [*cells, "passes" if valid else "FAILS", f"{seconds:.1f}"], complete


def main() -> int:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    results = [measure(Path(tree).resolve()) for tree in sys.argv[1:]]
    for row in (COLUMNS, ["---"] * len(COLUMNS), *(row for row, _ in results)):
        print(f"| {' | '.join(row)} |")
    return 0 if all(complete for _, complete in results) else 1


if __name__ == "__main__":
    sys.exit(main())

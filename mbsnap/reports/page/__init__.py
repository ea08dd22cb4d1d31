"""The HTML report's template, style and JavaScript modules, as text to put in the page."""

import re
from graphlib import TopologicalSorter
from importlib.resources import files

# eslint.config.js holds the modules to these two forms.
_IMPORT = re.compile(r'^import (\{[^}]*\}) from "\./(\w+)\.js";$', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=(?:const|function|class) (\w+))", re.MULTILINE)


def source(name: str) -> str:
    return (files(__name__) / name).read_text("ascii")


def script() -> str:
    """All modules as one script, since a page's inline modules cannot import each other."""
    names = sorted(one.name for one in files(__name__).iterdir() if one.name.endswith(".js"))
    modules = {name.removesuffix(".js"): source(name) for name in names}
    imports = {name: [one[2] for one in _IMPORT.finditer(text)] for name, text in modules.items()}
    order = TopologicalSorter(imports).static_order()
    return "".join(_as_function(name, modules[name]) for name in order)


def _as_function(name: str, module: str) -> str:
    """A function gives the module its own scope, and returns its exports."""
    exports = ", ".join(_EXPORT.findall(module))
    body = _IMPORT.sub(lambda one: f"const {one[1].replace(' as ', ': ')} = {one[2]}_js;", module)
    body = _EXPORT.sub("", body)
    return f"const {name}_js = (() => {{\n{body}return {{ {exports} }};\n}})();\n"

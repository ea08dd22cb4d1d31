"""Reads the files in browser/, as text to put in the page."""

import re
from graphlib import TopologicalSorter
from importlib.resources import files

_FOLDER = files("mbsnap.reports.page") / "browser"

# eslint.config.js holds the modules to these two forms.
_IMPORT = re.compile(r'^import (?P<names>\{[^}]*\}) from "\./(?P<module>\w+)\.js";$', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=(?:const|function|class) (\w+))", re.MULTILINE)


def browser_file(name: str) -> str:
    """Return the text of a file in browser/, such as style.css, to embed in the HTML report."""
    return (_FOLDER / name).read_text("ascii")


def joined_script() -> str:
    """Return all the JavaScript modules as one script, each after those that it imports.

    An HTML page's inline modules cannot import each other, and this spares the project a build
    step.
    """
    names = sorted(file.name for file in _FOLDER.iterdir() if file.name.endswith(".js"))
    sources = {name.removesuffix(".js"): browser_file(name) for name in names}
    imports = {
        name: [statement["module"] for statement in _IMPORT.finditer(source)]
        for name, source in sources.items()
    }
    in_order = TopologicalSorter(imports).static_order()
    return "".join(_as_function(name, sources[name]) for name in in_order)


def _as_function(name: str, source: str) -> str:
    """Return a JavaScript module's source inside a function, which gives it a scope of its own.

    All modules can then share the HTML page's one script. `name` is the file's without ".js": the
    exports of dom.js end up in a constant `dom_js`, from which later modules take them.
    """
    exports = ", ".join(_EXPORT.findall(source))
    body = _EXPORT.sub("", _IMPORT.sub(_as_constants, source))
    return f"const {name}_js = (() => {{\n{body}return {{ {exports} }};\n}})();\n"


def _as_constants(statement: re.Match[str]) -> str:
    """Return `const { byId } = dom_js;` in place of a matched `import { byId } from "./dom.js";`.

    The HTML page's modules are joined into one script, where each one's exports are in such a
    constant.
    """
    names = statement["names"].replace(" as ", ": ")
    return f"const {names} = {statement['module']}_js;"

"""What the API reference shows. `pages.py` lays it out, and tests/test_reference.py checks its docstrings.

The topics list the public names. The classes of results are found from the annotations of what returns them.
"""

import ast
import dataclasses
import functools
import inspect
import pkgutil
import re
import sys
import textwrap
from importlib import import_module

import recallnet

#: The pages, each with the names under `recallnet` that it shows. A module brings all its public names.
TOPICS = {
    "Memory": ["Memory", "Found", "File", "Sound", "ShardedMemory", "TriggerNet"],
    "Hopfield nets": ["Hopfield", "ModernHopfield", "DenseMemory"],
    "Ising models and annealing": ["Ising", "anneal", "AnnealingSampler"],
    "Boltzmann machines": ["RBM", "DBN", "DBNClassifier", "BoltzmannMachine", "load"],
    "Experiments": ["capacity", "compare"],
    "Damage": ["damage"],
    "Data sets": ["datasets"],
    "Errors": ["StoreError", "DamagedStoreError", "NewerStoreError", "UnreachableError"],
    "Adding a medium": ["register_medium", "matching", "testing"],
}

#: Results that no annotation names, by the public name that they belong with. These are the only internal paths.
UNANNOTATED = {
    "Found": [
        "recallnet.media.array.fit:PatternFit",
        "recallnet.media.picture.place:Place",
        "recallnet.media.sound.excerpt:Excerpt",
        "recallnet.media.text.passage:Passage",
    ],
}

#: Methods and properties that only recallnet's own modules use, by the class that defines them.
INTERNAL = {
    "AttractorMemory": ["form"],
    "Ising": ["cache", "clamped", "energy_and_fields", "sparse_weights", "spins"],
    "Mixing": ["of"],
    "Matcher": ["add_many", "rank", "retrieve_many"],
    "Searcher": ["carriers", "match"],
    "Probes": ["ranges"],
    "Passage": ["after"],
    "Net": ["picture_shape", "size", "spec"],
}

_SPECIAL_METHODS = ("__bool__", "__call__", "__contains__", "__getitem__", "__iter__", "__len__")


@dataclasses.dataclass(frozen=True)
class Entry:
    """A module, class, function or constant, under the dotted path by which the reference shows it."""

    path: str
    target: object
    is_result: bool = False  # A class that users are given, and do not import.


def is_ours(target):
    return (getattr(target, "__module__", None) or "").partition(".")[0] == "recallnet"


def is_property(member):
    return isinstance(member, property | functools.cached_property)


def function_of(member):
    """The function as it is written, under any property, binding or decorator."""
    if isinstance(member, property):
        member = member.fget
    elif isinstance(member, functools.cached_property):
        member = member.func
    return inspect.unwrap(getattr(member, "__func__", member))


def members_of(cls):
    """The public methods and properties that recallnet gives a class, those of its base classes too, by name.

    A special method, such as `__len__`, counts as public if it has a docstring.
    """
    members = {}
    for name, member in inspect.getmembers(cls):
        if not (inspect.isroutine(member) or is_property(member)) or not is_ours(function_of(member)):
            continue
        if name.startswith("test_") or any(name in INTERNAL.get(base.__name__, []) for base in cls.__mro__):
            continue
        if not name.startswith("_") or (name in _SPECIAL_METHODS and member.__doc__):
            members[name] = member
    return members


@functools.cache
def syntax_of(target):
    """The syntax tree of a module, or of the definition of a class or a function."""
    source = inspect.getsource(target)
    if inspect.ismodule(target):
        return ast.parse(source)
    # Unlike dedenting, nesting copes with a string whose lines start further left than the definition.
    return ast.parse("if True:\n" + textwrap.indent(source, " ")).body[0].body[0]


def annotations_of(target):
    """The annotations of a function, or of a class's constructor, as they are written.

    Evaluated, an alias such as `ArrayLike` would fill several lines, and a name that is imported only for the type
    checker would fail.
    """
    nodes = {}
    if dataclasses.is_dataclass(target):
        for cls in filter(is_ours, reversed(target.__mro__)):
            fields = [node for node in syntax_of(cls).body if isinstance(node, ast.AnnAssign)]
            nodes |= {field.target.id: field.annotation for field in fields}
    elif is_ours(function := function_of(target.__init__ if inspect.isclass(target) else target)):
        definition = syntax_of(function)
        parameters = [node for node in ast.walk(definition.args) if isinstance(node, ast.arg)]
        nodes = {parameter.arg: parameter.annotation for parameter in parameters}
        if not inspect.isclass(target):
            nodes["return"] = definition.returns
    return {name: ast.unparse(node).strip("'") for name, node in nodes.items() if node}


def _look_up(name, module):
    """What a name means in a module, even if the module imports it only for the type checker."""
    if hasattr(module, name):
        return getattr(module, name)
    for node in ast.walk(syntax_of(module)):
        is_our_import = isinstance(node, ast.ImportFrom) and (node.module or "").startswith("recallnet")
        if is_our_import and name in [alias.name for alias in node.names]:
            return getattr(import_module(node.module), name)
    return None


def _classes_in(annotation, owner):
    """Those of our classes that an annotation of `owner` names."""
    module = sys.modules[owner.__module__]
    for name in re.findall(r"\w+", annotation):
        found = _look_up(name, module)
        if inspect.isclass(found) and is_ours(found) and not found.__name__.startswith("_"):
            yield found


def _results_of(target):
    """Our classes that a function returns, or that a class hands out through its methods, properties and fields."""
    if inspect.isclass(target):
        for member in members_of(target).values():
            yield from _results_of(function_of(member))
        if dataclasses.is_dataclass(target):
            for name, annotation in annotations_of(target).items():
                if not name.startswith("_"):
                    yield from _classes_in(annotation, target)
    elif inspect.isfunction(target):
        yield from _classes_in(annotations_of(target).get("return", ""), function_of(target))


def _public_names(module):
    """A module's `__all__`, or else the functions, classes and constants that it defines."""
    if hasattr(module, "__all__"):
        return module.__all__
    names = []
    for node in syntax_of(module).body:
        match node:
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                names.append(name)
            case ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(target=ast.Name(name)) if name.isupper():
                names.append(name)
    return [name for name in names if not name.startswith("_")]


def _entries_of(name):
    path = f"recallnet.{name}"
    target = getattr(recallnet, name) if hasattr(recallnet, name) else import_module(path)
    yield Entry(path, target)
    if inspect.ismodule(target):
        for inner in _public_names(target):
            yield Entry(f"{path}.{inner}", getattr(target, inner))


@functools.cache
def catalogue():
    """The entries of each topic. A result class comes last, in the first topic that leads to it."""
    topics = {title: [entry for name in names for entry in _entries_of(name)] for title, names in TOPICS.items()}
    shown = {entry.target for entries in topics.values() for entry in entries if inspect.isclass(entry.target)}
    for entries in topics.values():
        for entry in entries:  # The list grows as we go, and so we reach the results of results.
            unannotated = UNANNOTATED.get(entry.path.removeprefix("recallnet."), [])
            for cls in [*map(pkgutil.resolve_name, unannotated), *_results_of(entry.target)]:
                if cls not in shown:
                    shown.add(cls)
                    entries.append(Entry(f"{cls.__module__}.{cls.__name__}", cls, is_result=True))
    return topics

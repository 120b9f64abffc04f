"""Imports run one way. Those inside functions and those for types count too."""

import ast
from graphlib import CycleError, TopologicalSorter
from itertools import combinations, pairwise

import pytest

from support.needs import ROOT

# Each may use only those before it. A module that is not named may stand anywhere between them.
ORDER = [
    *("errors", "endpoint", "config", "bridge", "clients", "upstream", "simulator", "store"),
    *("engine", "runs", "health", "hook.verdict", "alerts", "hook", "core", "tools"),
    *("health.diagnostics", "health.repair", "health.supervisor", "health.doctor"),
    *("server", "service", "embed", "cli"),
]


def imports():
    """Each as the module that imports, and the whole name of what it imports."""
    for file in (ROOT / "mcp_host").rglob("*.py"):
        module = ".".join(file.relative_to(ROOT).with_suffix("").parts)
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((module, start + alias.name) for alias in node.names)


def group_of(module):
    parts = module.split(".")[1:3]
    return ".".join(parts) if ".".join(parts) in ORDER else parts[0]


def test_the_groups_of_the_core_import_one_way():
    graph, causes = TopologicalSorter(), {}
    for earlier, later in pairwise(ORDER):
        graph.add(later, earlier)
    for module, name in imports():
        if name.startswith("mcp_host.") and group_of(name) != group_of(module):
            graph.add(group_of(module), group_of(name))
            causes[group_of(name), group_of(module)] = f"{module} imports {name}"
    try:
        graph.prepare()
    except CycleError as error:
        allowed = set(combinations(ORDER, 2))
        steps = [causes[step] for step in pairwise(error.args[1]) if step not in allowed]
        pytest.fail(f"Against the order: {'; '.join(steps)}")


def test_the_core_knows_nothing_of_the_window():
    interface = ("PySide6", "shiboken6", "tray_desktop")
    assert [pair for pair in imports() if pair[1].startswith(interface)] == []

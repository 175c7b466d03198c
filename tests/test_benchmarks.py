"""The benchmark of commands covers them all, and tells a failure or a steep growth. Nothing is timed here."""

import ast
import importlib.metadata
import inspect
from string import Template

from benchmarks.commands.call import faults, resolve
from benchmarks.commands.groups import GROUPS
from benchmarks.commands.table import table
from benchmarks.commands.timing import Timing
from benchmarks.measure import Measured
from medomni.perception.check import Trial
from medomni.studio.tools import Findings
from scripts.write_reference import leaf_commands

STEPS = [step for group in GROUPS.values() for step in group.steps]


def test_every_command_has_a_step_and_every_step_a_command():
    scripts = importlib.metadata.distribution("medomni").entry_points.select(group="console_scripts").names
    commands = {name for name, _ in leaf_commands()}
    working = [step for step in STEPS if step.code == 0 and step.arguments != "--help"]
    assert {step.command for step in working} == commands | (scripts - {"medomni"})
    assert {step.command for step in working if step.call} == commands


def test_every_function_exists_and_takes_its_arguments():
    for step in filter(lambda step: step.call, STEPS):
        source, names = resolve(Template(step.call).substitute(size=1, seed=1, n=1))
        calls = [
            node
            for node in ast.walk(ast.parse(source, mode="eval"))
            if isinstance(node, ast.Call) and getattr(node.func, "id", None) in names
        ]
        assert calls, step.title
        for call in calls:
            inspect.signature(names[call.func.id]).bind(*call.args, **{one.arg: one for one in call.keywords})


def test_the_third_size_is_ten_times_the_second():
    for name, group in GROUPS.items():
        if name != "fixed":
            small, usual, largest = group.sizes
            assert small < usual and largest == 10 * usual, name


def test_a_function_that_returns_its_failure_has_failed():
    trials = [Trial("e", "good", "healthy", passed, "") for passed in (True, False)]
    assert list(faults(trials)) == trials[1:]
    assert list(faults(Findings({}, failure="Crashed."))) == ["Crashed."]
    assert not list(faults(Findings({})))


def test_only_growth_beyond_the_input_is_marked():
    group = GROUPS["leaderboard"]
    (step,) = group.steps

    def timing(size, command, function):
        seconds = {"command": command, "function": function}
        return Timing(size, {(step, by): [Measured(one, 0, 50) for one in seconds[by]] for by in seconds})

    row = table(group, [timing(10, (1, 1), (0.5, 0.1)), timing(100, (10, 2), (1, 3))]).splitlines()[2]
    assert "| 10 / 2.00 (50) |" in row and "| 10.0 / **30.0** |" in row

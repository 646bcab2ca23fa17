"""`--python-frames`: the user's functions among the C frames, and a table of their costs."""

from dataclasses import replace

from cheriscope.diagnosis.listing import unit_of
from cheriscope.diagnosis.python_frames import PYTHON_PREFIX, python_costs
from cheriscope.model.profile_run import ProfileRun
from cheriscope.render.sections import Section
from cheriscope.render.tables import Column, Table, Value

_TERMINAL_FUNCTIONS, _PAGE_FUNCTIONS = 5, 30


def python_functions(run: ProfileRun) -> Section | None:
    split = {mode.name: python_costs(mode.recording.profile.stacks) for mode in run.modes}
    sides = [costs for costs, _ in split.values()]
    names = sorted({name for costs in sides for name in costs})
    if not names:
        return None
    names.sort(key=lambda name: -max(costs.get(name, 0) for costs in sides))
    first, *others = split
    columns = [Column("Python function"), *(Column(name, "{:,.0f}") for name in split)]
    columns += [Column(f"{name} / {first}", "{:.2f}x") for name in others]
    rows: list[list[Value]] = []
    for name in names[:_PAGE_FUNCTIONS]:
        base, *rest = (costs.get(name, 0) for costs in sides)
        ratios = (cost / base if base else None for cost in rest)
        rows.append([name.removeprefix(PYTHON_PREFIX), base, *rest, *ratios])
    added = {m.name: split[m.name][1] / m.recording.profile.total for m in run.modes}
    shares = " and ".join(f"{share:.1%} of {name}" for name, share in added.items())
    note = f"Keeping these frames is {shares}: it is in every other figure, but not in this table."
    unit = unit_of(run.baseline.recording.profile)
    table = Table(
        columns, rows, f"Python functions: {unit} in each and the C that it calls", [note]
    )
    data = {
        mode: {"frames_cost": overhead, "functions": {n: costs[n] for n in names if n in costs}}
        for mode, (costs, overhead) in split.items()
    }
    summary = [replace(table, rows=rows[:_TERMINAL_FUNCTIONS])]
    return Section("python_functions", "Python functions", [table], summary, data)

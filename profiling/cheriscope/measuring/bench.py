"""`bench`: builds every configuration, then makes the runs that its folder still lacks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from cheriscope.building.program import Build
from cheriscope.errors import InputError
from cheriscope.measuring import jobs, resuming
from cheriscope.measuring.bench_runs import BenchRuns
from cheriscope.measuring.resuming import RunOptions
from cheriscope.measuring.runner import Runner
from cheriscope.messages import note
from cheriscope.model.configuration import OWN_STACK, STACKS, Configuration
from cheriscope.model.experiment import COUNTS, BenchPlan, PlannedBuild, PlannedWorkload, Settings
from cheriscope.model.workload import Workload
from cheriscope.runs.folder import claimed
from cheriscope.runs.records import read_bench
from cheriscope.targets.interface import Target


@dataclass(frozen=True)
class BenchRequest:
    workloads: Sequence[Workload]
    pairs: Sequence[tuple[Configuration, Configuration]]
    """A baseline and a candidate in each. One that is paired with itself is only measured."""
    settings: Settings
    stock: Configuration | None = None
    stock_added: bool = False
    """These two are as in BenchPlan."""
    testing: bool = False
    """Whether the checked modes may run too, for their answers, faults and revokers alone."""

    @property
    def configurations(self) -> list[Configuration]:
        return list(dict.fromkeys(each for pair in self.pairs for each in pair))


def with_stock(request: BenchRequest) -> BenchRequest:
    """Also compare with stock hybrid both sides of each pair whose baseline is tuned hybrid."""
    tuned = [
        side
        for baseline, candidate in request.pairs
        if baseline.is_tuned_hybrid and candidate != baseline and candidate.stage == baseline.stage
        for side in (candidate, baseline)
    ]
    if not tuned:
        return request
    stock = tuned[0].stock()
    untuned = {
        each.name: each
        for each in request.configurations
        if each.mode == stock.mode and not each.is_tuned_hybrid
    }
    if tuned[0].defines and stock.name in untuned:
        note(f"-D changes {stock.name} too, so nothing is compared with stock {stock.mode.name}")
        return request
    if untuned and not tuned[0].defines:
        stock = untuned.get(stock.name) or next(iter(untuned.values()))
    # Tuned hybrid comes last, since it is of the least interest.
    candidates = sorted(dict.fromkeys(tuned), key=lambda each: each.mode == stock.mode)
    return replace(
        request,
        pairs=list(dict.fromkeys([*request.pairs, *((stock, each) for each in candidates)])),
        stock=stock,
        stock_added=stock not in request.configurations,
    )


def with_stacks(request: BenchRequest) -> BenchRequest:
    """Put each side on lwIP in each arrangement. Every baseline has a stack of its own."""
    pairs = [
        (baseline.with_stack(OWN_STACK), candidate.with_stack(stack))
        for stack in STACKS
        for baseline, candidate in request.pairs
    ]
    return replace(request, pairs=pairs)


def with_others(request: BenchRequest, others: Sequence[Configuration]) -> BenchRequest:
    """Also compare each configuration that was asked for with each of these interpreters."""
    names = [each.name for each in others]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(
            f"two interpreters would be called {repeated[0]}; link to one by another name"
        )
    ours = [c for c in request.configurations if not (request.stock_added and c == request.stock)]
    if others and ours[0].project:
        raise InputError("--beside is for Python workloads, not for a C program")
    return replace(request, pairs=[*request.pairs, *product(others, ours)])


def bench(target: Target, request: BenchRequest, folder: Path, options: RunOptions) -> BenchPlan:
    """Measure into `folder`, going on from whatever is there."""
    jobs.check_measurable(target, request.configurations, request.settings, testing=request.testing)
    if target.platform.emulated and COUNTS not in request.settings.kinds:
        raise InputError(f"{target.platform.label} has no times to report; measure {COUNTS} too")
    jobs.check_apart(request.workloads, folder)
    with claimed(folder, BenchPlan.KIND) as holds_run:
        target.prepare()
        builds = {each.name: jobs.build_for(target, each) for each in request.configurations}
        plan = _plan(target, request, builds)
        runs = BenchRuns(target, plan, builds, request.workloads)
        if holds_run and not options.fresh:
            old = read_bench(folder)
            resuming.require_unchanged(folder, old.manifest, target, _unchanged(old.plan, plan))
            resuming.resume_run(folder, old.plan, plan, retry=options.retry)
        else:
            resuming.start_run(folder, jobs.manifest_for(target, plan, request.configurations[0]))
        jobs.store_source(folder, request.configurations[0])
        runs.finish(Runner(target, options.workers, folder, read_bench(folder).records))
    return plan


def _plan(target: Target, request: BenchRequest, builds: Mapping[str, Build]) -> BenchPlan:
    planned = {}
    for name, build in builds.items():
        tunables = jobs.tunables_of(target, build)
        heap_bytes = tunables.pop("heap_bytes", 0)
        planned[name] = PlannedBuild(
            build.key, build.compiler, [*build.flags], heap_bytes, tunables
        )
    defines = {name: str(value) for name, value in request.configurations[0].defines.items()}
    kinds = jobs.measurable_kinds(target, request.configurations[0], request.settings.kinds)
    return BenchPlan(
        {each.name: PlannedWorkload.of(each) for each in request.workloads},
        planned,
        [(first.name, second.name) for first, second in request.pairs if first != second],
        replace(request.settings, defines=defines, kinds=kinds),
        target.platform.exact_counts,
        request.stock.name if request.stock else None,
        request.stock_added,
        jobs.can_place(target),
        target.platform.emulated,
    )


def _unchanged(old: BenchPlan, plan: BenchPlan) -> dict[str, bool]:
    """Whether each thing is as it was, of those that must be for results to be mixed."""
    return {
        "the choice of benchmarks": old.workloads.keys() == plan.workloads.keys(),
        "the choice of modes, stages or heap": old.builds.keys() == plan.builds.keys(),
        **{
            f"the build of {name}": old.builds.get(name) == plan.builds[name]
            for name in plan.builds
        },
        **{
            f"the program, size or arguments of {name}": old.workloads.get(name) == workload
            for name, workload in plan.workloads.items()
        },
        "the way in which runs are placed": old.placed == plan.placed,
        **{
            f"the setting of {name}": getattr(old.settings, name) == getattr(plan.settings, name)
            for name in ("seed", "warmups", "core", "environment")
        },
    }

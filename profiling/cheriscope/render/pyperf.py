"""Writes times in pyperf's JSON format, for `pyperf compare_to` and the tools that read it."""

import json

from cheriscope.model.samples import Samples, Series


def as_pyperf(samples: Samples) -> str | None:
    """A run with one value for each process. None if nothing was timed."""
    times = {name: samples.series.get((name, "time")) for name in samples.benchmarks}
    benchmarks = [
        {"metadata": {"name": name}, "runs": [{"values": [each]} for each in series.values]}
        for name, series in times.items()
        if isinstance(series, Series) and all(series.values)  # pyperf refuses a time of 0.
    ]
    metadata = {"unit": "second", "loops": 1, "description": f"{samples.name}: {samples.label}"}
    suite = {"version": "1.0", "metadata": metadata, "benchmarks": benchmarks}
    return json.dumps(suite, indent=1) + "\n" if benchmarks else None

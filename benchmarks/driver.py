# Appended to a benchmark that follows upstream's convention (bm_params and bm_setup), with a call
# of _drive. It imports and builds little before the kernel, to leave the heap as upstream's does.


def _checksum(data):
    total = 0
    for item in data:
        total = (total * 31 + item) % 1000003
    return total


def _print_samples(json, samples):
    # A few at a time: a copy of them all could need more heap than the benchmark does.
    few = []
    print(end="[")
    for sample in samples:
        if len(few) == 50:
            print(json.dumps(few)[1:-1], end=",")
            few.clear()
        few.append(sample)
    print(end=json.dumps(few)[1:])


def _drive(benchmark, n, m, answer=None):
    from time import ticks_diff, ticks_us

    import _profiling

    sizes = benchmark["bm_params"]
    fitting = [key for key in sizes if 10 * key[0] <= 12 * n and key[1] <= m]
    if not fitting:
        raise ValueError("bm_params has no entry for N={}, M={}".format(n, m))
    run, result = benchmark["bm_setup"](sizes[max(fitting)])

    cpu_started = _profiling.cpu_us()
    started = ticks_us()
    _profiling.mark()
    returned = run()
    _profiling.mark()
    microseconds = ticks_diff(ticks_us(), started)
    cpu_microseconds = _profiling.cpu_us() - cpu_started

    import json

    report = {
        "answer": str(answer(result, returned) if answer else result()[1]),
        "microseconds": microseconds,
        "cpu_microseconds": cpu_microseconds,
        "figures": benchmark.get("bm_figures", {}),
        "unit": benchmark.get("bm_unit", "us"),
        "heap_bytes": _profiling.tunables()["heap_bytes"],
    }
    print("cheriscope-result", json.dumps(report)[:-1], end=', "latencies": ')
    _print_samples(json, benchmark.get("bm_latencies", ()))
    print(end=', "series": {')
    for place, (name, samples) in enumerate(benchmark.get("bm_series", {}).items()):
        print("," if place else "", json.dumps(str(name)), end=": ")
        _print_samples(json, samples)
    print("}}")

"""Google Benchmark's JSON: one flat list of repetitions, their aggregates and complexity fits."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median
from typing import Any, TypeAlias

from robustcmp.model.measurements import (
    THREAD_FACTOR,
    Host,
    Result,
    Scalar,
    State,
    Summary,
    Timed,
    is_time,
)
from robustcmp.readers.inline import averaged_state, counters, summarise
from robustcmp.readers.names import path_axes, split_path
from robustcmp.readers.values import (
    Parts,
    as_date,
    as_flag,
    as_list,
    as_number,
    as_optional_text,
    as_program,
    as_text,
    as_whole,
    objects,
)

# Google Benchmark records no commit itself. These are the usual keys, the last from Kokkos.
_COMMIT_KEYS = ("commit", "git_commit", "GIT_COMMIT_HASH")
_Entry: TypeAlias = Mapping[str, Any]

_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}
_MANUAL = "manual_time"
_TIMERS = ("process_time", _MANUAL, "real_time")
# These parts of a name say how long to measure, not what. An argument may be called so as well.
_SETTING = re.compile(r"(min_time|min_warmup_time|iterations|repeats):(.*)")
_AFTER_ARGUMENTS = re.compile(rf"{_SETTING.pattern}|{'|'.join(_TIMERS)}|threads:\d+")
_RATES = ("items_per_second", "bytes_per_second")
# Before this version, the time of a benchmark with threads was divided by their number.
_UNDIVIDED_TIMES = (1, 9, 0)
# From this version on, a rate is that of all threads together.
_TOTAL_RATES = (1, 9, 5)
_AGGREGATE = re.compile(r"(.+)_(mean|median|stddev|cv|BigO|RMS)")
_FITS = ("BigO", "RMS")
_NOT_COUNTERS = {
    *("name", "run_name", "run_type", "family_index", "per_family_instance_index", "label"),
    *("repetitions", "repetition_index", "threads", "iterations"),
    *("real_time", "cpu_time", "time_unit", "aggregate_name", "aggregate_unit"),
    *("error_occurred", "error_message", "skipped", "skip_message"),
}
_OTHER_OUTPUTS = {
    "CSV": r'^"?name\W+iterations\W+real_time\b',
    "console": r"^Benchmark +Time +CPU +Iterations\b",
}


@dataclass(slots=True)
class Instance:
    """The entries of one benchmark with one set of arguments."""

    name: str
    repetitions: list[_Entry] = field(default_factory=list)
    aggregates: dict[str, _Entry] = field(default_factory=dict)
    # These names were registered together with it, and so share its settings.
    family: Collection[str] = ()

    @property
    def entries(self) -> list[_Entry]:
        return self.repetitions or list(self.aggregates.values())

    @property
    def threads(self) -> int:
        return max((as_whole(e.get("threads") or 1, "threads") for e in self.entries), default=1)


def recognises(root: _Entry) -> bool:
    return {"context", "benchmarks"} <= root.keys() or any(
        {"name", "real_time", "cpu_time"} <= benchmark.keys()
        for benchmark in objects(root.get("benchmarks"))
    )


def name_text(start: str) -> str | None:
    for name, pattern in _OTHER_OUTPUTS.items():
        if re.search(pattern, start, re.MULTILINE):
            return f"is Google Benchmark's {name} output; record JSON with --benchmark_out=FILE"
    return None


def read(path: Path, root: _Entry) -> Result:
    with Parts(path, "the benchmark list") as parts:
        states, version = [], _library_version(root)
        for instance in instances(root):
            parts.current = f"benchmark {instance.name!r}"
            state = state_of(_as_written_today(instance, version))
            if instance.threads > 1 and version < _UNDIVIDED_TIMES:
                factor = THREAD_FACTOR, str(instance.threads)
                state = state._replace(options=(*state.options, factor))
            states.append(state)
        parts.current = "the context"
        context = root.get("context") or {}
        return Result(
            path=path,
            tool="Google Benchmark",
            sampling_advice="record without --benchmark_report_aggregates_only",
            devices={},
            states=tuple(states),
            program=as_program(context.get("executable")),
            host=_host(context),
            program_path=as_optional_text(context.get("executable")),
            commit=as_optional_text(next(filter(None, map(context.get, _COMMIT_KEYS)), None)),
            is_edited=context.get("GIT_CLEAN_STATUS") == "DIRTY"
            or as_flag(context.get("git_dirty")),
            date=as_date(context.get("date")),
        )


def instances(root: _Entry) -> list[Instance]:
    entries = as_list(root["benchmarks"])
    names = {as_text(entry["name"]) for entry in entries}
    found: dict[tuple[int, int, str], Instance] = {}
    families: dict[int, list[str]] = {}
    for entry in entries:
        name, aggregate = _names(entry, names)
        if aggregate in _FITS:
            continue
        # Two benchmarks may be registered under one name.
        family, index = (_index(entry, key) for key in ("family", "per_family_instance"))
        if (instance := found.get((family, index, name))) is None:
            siblings = families.setdefault(family, []) if family >= 0 else []
            siblings.append(name)
            instance = found[family, index, name] = Instance(name, family=siblings)
        if aggregate is None:
            instance.repetitions.append(entry)
        elif entry.get("aggregate_unit") != "percentage":
            instance.aggregates[aggregate] = entry
    # With random interleaving the entries come in any order, and repeats of a name meet by order.
    return [found[key] for key in sorted(found, key=lambda key: key[:2])]


def _index(entry: _Entry, kind: str) -> int:
    """Old files have none, which gives -1."""
    index = entry.get(f"{kind}_index")
    return -1 if index is None else as_whole(index, f"{kind}_index")


def _library_version(root: _Entry) -> tuple[int, ...]:
    """Files state it from 1.8.4 on. A build that does not know its own is taken for a new one."""
    stated = (root.get("context") or {}).get("library_version")
    if stated is None:
        return (0,)
    found = re.search(r"([1-9]\d{0,3})\.(\d{1,4})\.(\d{1,4})", as_text(stated))
    return tuple(map(int, found.groups())) if found else _TOTAL_RATES


def _as_written_today(instance: Instance, version: tuple[int, ...]) -> Instance:
    """The times and rates that the newest library would give for the same run."""
    threads, parts = instance.threads, instance.name.split("/")
    if threads <= 1 or version >= _TOTAL_RATES:
        return instance
    keys: list[str] = []
    if version < _UNDIVIDED_TIMES:
        keys += ["real_time", "cpu_time"] if "process_time" in parts else ["real_time"]
    if version >= _UNDIVIDED_TIMES or set(_TIMERS).isdisjoint(parts):
        keys += _RATES  # A rate that came from a divided time is that of all threads already.

    def scaled(entry: _Entry) -> _Entry:
        return {**entry, **{k: as_number(entry[k], k) * threads for k in keys if entry.get(k)}}

    aggregates = {name: scaled(entry) for name, entry in instance.aggregates.items()}
    return replace(
        instance, repetitions=[*map(scaled, instance.repetitions)], aggregates=aggregates
    )


def _names(entry: _Entry, all_names: Collection[str]) -> tuple[str, str | None]:
    """The name of an entry's instance, and that of its aggregate if it is one."""
    name = as_text(entry["name"])
    if aggregate := as_optional_text(entry.get("aggregate_name")):
        return as_text(entry.get("run_name") or name.removesuffix(f"_{aggregate}")), aggregate
    # In old files only the end of the name marks an aggregate, and they never come alone.
    found = None if entry.get("run_type") == "iteration" else _AGGREGATE.fullmatch(name)
    if found and f"{found[1]}_{'RMS' if found[2] in _FITS else 'stddev'}" in all_names:
        return found[1], found[2]
    return name, None


def state_of(instance: Instance) -> State:
    first, *parts = instance.name.split("/")
    timers = [part for part in parts if part in _TIMERS]
    kept = [
        x for at, x in enumerate(parts, 1) if x not in _TIMERS and not _is_setting(instance, at)
    ]
    benchmark, arguments = split_path("/".join([first, *kept]))
    axes = path_axes(arguments)
    state = averaged_state(benchmark, axes, None, *timers)._replace(is_manual=_MANUAL in timers)
    for entry in instance.repetitions:
        if as_flag(entry.get("error_occurred")):
            error = as_optional_text(entry.get("error_message")) or "no message"
            return state._replace(skip_reason=error, error=error)
        if as_flag(entry.get("skipped")):
            return state._replace(skip_reason=as_optional_text(entry.get("skip_message")) or "")
    middle = instance.aggregates.get("median") or instance.aggregates.get("mean")
    entries = instance.repetitions or ([middle] if middle else [])
    rate_timer = "real_time" if {_MANUAL, "real_time"} & {*timers} else "cpu_time"
    return averaged_state(benchmark, axes, _times(instance, "real_time"), *timers)._replace(
        is_manual=state.is_manual,
        processor=_times(instance, "cpu_time"),
        elements=_amount(entries, "items_per_second", rate_timer, instance.threads),
        bytes=_amount(entries, "bytes_per_second", rate_timer, instance.threads),
        metrics=counters(entries, _NOT_COUNTERS),
        options=(("timer", _MANUAL if state.is_manual else "real_time"),),
    )


def _is_setting(instance: Instance, at: int) -> bool:
    """Whether a part of the name such as `iterations:8` is a setting, and not an argument.

    A setting follows the arguments, is the same in the whole family, and agrees with what was run.
    """
    parts = instance.name.split("/")
    if not (found := _SETTING.fullmatch(parts[at])):
        return False
    name, value, later = found[1], found[2], parts[at + 1 :]
    if not all(_AFTER_ARGUMENTS.fullmatch(x) and not x.startswith(f"{name}:") for x in later):
        return False
    if any(other.split("/")[at : at + 1] != [parts[at]] for other in instance.family):
        return False
    if name == "repeats":
        counts = [entry.get("repetitions") for entry in instance.entries]
    elif name == "iterations":
        counts = [entry.get("iterations") for entry in instance.repetitions]
    else:
        return True
    factor = instance.threads if name == "iterations" else 1
    return all(f"{as_number(count, name) / factor:.0f}" == value for count in counts if count)


def _seconds(entry: _Entry, timer: str) -> float:
    unit = entry.get("time_unit", "ns")
    if unit not in _SECONDS:
        raise ValueError(f"its time unit is {as_text(unit)!r}, not one of {', '.join(_SECONDS)}")
    # JavaScript and jq save NaN as null.
    return as_number("nan" if entry[timer] is None else entry[timer], timer) * _SECONDS[unit]


def _times(instance: Instance, timer: str) -> Timed | None:
    if instance.repetitions:
        return summarise([_seconds(entry, timer) for entry in instance.repetitions])
    if "mean" not in instance.aggregates:
        return None
    mean, stdev, middle = (
        _seconds(instance.aggregates[name], timer) if name in instance.aggregates else None
        for name in ("mean", "stddev", "median")
    )
    count = instance.aggregates["mean"].get("repetitions")
    size = as_whole(count, "repetitions") if count else 0
    relative = stdev / mean if stdev is not None and mean else None
    return Timed(Summary(size if size > 0 else None, mean, stdev, relative, median=middle))


def _amount(entries: Sequence[_Entry], rate: str, timer: str, threads: int) -> float | None:
    """What the benchmark declared for one iteration, from the rate that was derived from it."""
    amounts = [as_number(e[rate], rate) * _seconds(e, timer) for e in entries if e.get(rate)]
    return median(amounts) / threads if amounts and all(map(is_time, amounts)) else None


def _host(context: _Entry) -> Host:
    """The file names no CPU model, so its caches, cores and clock have to stand for one."""
    scales = as_flag(context.get("cpu_scaling_enabled"))
    caches = (as_whole(cache["size"], "a cache") for cache in as_list(context.get("caches")))
    properties: dict[str, Scalar | None] = {
        "cores": as_whole(context.get("num_cpus") or 0, "num_cpus"),
        "caches": "/".join(f"{size >> 10}" for size in caches),
        "MHz": None if scales else as_number(context.get("mhz_per_cpu") or 0, "mhz_per_cpu"),
        "GPU": as_optional_text(context.get("gpu_name")),  # cuVS adds it.
    }
    is_debug = context.get("library_build_type") == "debug"
    return Host(
        name=as_optional_text(context.get("host_name")),
        properties=tuple((name, value) for name, value in properties.items() if value),
        scales_frequency=scales,
        debug_build="Google Benchmark" if is_debug else None,
    )

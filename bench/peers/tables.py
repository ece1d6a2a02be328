"""Turns runs into the Markdown of docs/performance.md.

A table asks a Results for its figures, and that is also how we learn which jobs it needs. A job with a failed run
has no figures, so that it can never pass for a fast one.
"""
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import geometric_mean, median
from typing import NamedTuple

from contenders import CONTENDERS
from runs import Job, Run, job_of

THREADS = 2
FIVE = ("churn", "trees", "gcbench", "cache", "large")
FULL_COLLECTIONS = ("fullgc", "fullgc-graph")
ABSENT = "–"


class Metric(NamedTuple):
    title: str
    decimals: int
    of: Callable[[Run], float]


TIME = Metric("time", 2, lambda run: float(run["wall_s"]))
MEMORY = Metric("memory", 0, lambda run: float(run["max_rss_mib"]))
STALL = Metric("stall", 1, lambda run: float(run["max_us"]) / 1000)
FULL_COLLECTION = Metric("time", 0, lambda run: median(map(float, run["full_ms"])))


class Ratio(NamedTuple):
    value: float
    is_paired: bool  # False if the two never ran in the same round


def show_ratio(ratio: Ratio | None) -> str:
    return f"{'' if ratio.is_paired else '≈'}{ratio.value:.2f}" if ratio else ABSENT


class Results:
    def __init__(self, runs: Iterable[Run]) -> None:
        self.asked_for: dict[Job, list[Run]] = {}
        self._runs: dict[Job, list[Run]] = defaultdict(list)
        for run in runs:
            self._runs[job_of(run)].append(run)

    def _by_round(self, job: Job, metric: Metric) -> dict[str, float]:
        runs = self.asked_for[job] = self._runs[job]
        return {} if any("error" in run for run in runs) else {run["round"]: metric.of(run) for run in runs}

    def medians(self, job: Job, *metrics: Metric) -> str:
        if not self._by_round(job, metrics[0]):
            return "failed" if self._runs[job] else ABSENT
        return " / ".join(f"{median(self._by_round(job, metric).values()):.{metric.decimals}f}" for metric in metrics)

    def ratio(self, job: Job, peer: str, metric: Metric) -> Ratio | None:
        ours, theirs = self._by_round(job, metric), self._by_round(job._replace(contender=peer), metric)
        if shared_rounds := ours.keys() & theirs.keys():
            return Ratio(median(ours[round_id] / theirs[round_id] for round_id in shared_rounds), True)
        return Ratio(median(ours.values()) / median(theirs.values()), False) if ours and theirs else None


def markdown(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(cells) + " |" for cells in [head, *rows]]
    return "\n".join([lines[0], "|---" * len(head) + "|", *lines[1:]])


def title(contender: str) -> str:
    return CONTENDERS[contender].title


def code(names: Iterable[str]) -> list[str]:
    return [f"`{name}`" for name in names]


def grid(results: Results, contenders: Sequence[str], workloads: Sequence[str], threads: int, *metrics: Metric) -> str:
    return markdown(["", *code(workloads)], [
        [title(name), *(results.medians(Job(workload, threads, name), *metrics) for workload in workloads)]
        for name in contenders])


class Comparison(NamedTuple):
    ours: str
    peer: str
    metric: Metric


def in_time_and_memory(pairs: Iterable[tuple[str, str]]) -> list[Comparison]:
    return [Comparison(*pair, metric) for pair in pairs for metric in (TIME, MEMORY)]


def ratio_row(results: Results, comparison: Comparison, workloads: Sequence[str], threads: int) -> list[str]:
    ours, peer, metric = comparison
    ratios = [results.ratio(Job(workload, threads, ours), peer, metric) for workload in workloads]
    known = [ratio for ratio in ratios if ratio]
    mean = None
    if known == ratios:
        mean = Ratio(geometric_mean(ratio.value for ratio in known), all(ratio.is_paired for ratio in known))
    return [f"{title(ours)} ÷ {title(peer)}", metric.title, *map(show_ratio, [*ratios, mean])]


def ratio_grid(results: Results, comparisons: Sequence[Comparison], workloads: Sequence[str], threads: int) -> str:
    return markdown(["", "", *code(workloads), "Geometric mean"],
                    [ratio_row(results, comparison, workloads, threads) for comparison in comparisons])


def throughput(results: Results) -> str:
    contenders = ["harrow-server", "harrow-workstation", "java", "dotnet-server", "dotnet-workstation", "go", "boehm",
                  "jemalloc"]
    return grid(results, contenders, FIVE, THREADS, TIME, MEMORY)


def ratios(results: Results) -> str:
    pairs = [("harrow-server", "java"), ("harrow-server", "jemalloc"), ("harrow-server", "dotnet-server"),
             ("harrow-workstation", "dotnet-workstation")]
    return ratio_grid(results, in_time_and_memory(pairs), FIVE, THREADS)


def documents(results: Results) -> str:
    return grid(results, ["harrow-server", "harrow-workstation"], ["documents"], THREADS, TIME, MEMORY)


def latency(results: Results) -> str:
    return markdown(["", "Worst stall, ms", "Seconds", "Peak MiB"], [
        [title(name), *(results.medians(Job("cache", 1, name), metric) for metric in (STALL, TIME, MEMORY))]
        for name in ("harrow-workstation", "dotnet-workstation", "go")])


def full_collections(results: Results) -> str:
    contenders = ["harrow-server", "harrow-one-heap", "harrow-workstation", "boehm", "dotnet-server", "java"]
    return grid(results, contenders, FULL_COLLECTIONS, 1, FULL_COLLECTION) + "\n\n" + ratio_grid(results, [
        Comparison("harrow-server", "boehm", FULL_COLLECTION),
        Comparison("harrow-server", "dotnet-server", FULL_COLLECTION),
    ], FULL_COLLECTIONS, 1)


def inside_dotnet(results: Results) -> str:
    workloads = [*FIVE, "orders"]
    pairs = [("plugin-server", "dotnet-server"), ("plugin-workstation", "dotnet-workstation")]
    return (grid(results, [name for pair in pairs for name in pair], workloads, THREADS, TIME, MEMORY) + "\n\n"
            + ratio_grid(results, in_time_and_memory(pairs), workloads, THREADS))


TABLES = {"throughput": throughput, "ratios": ratios, "documents": documents, "latency": latency,
          "fullgc": full_collections, "dotnet": inside_dotnet}


def jobs_for(tables: Iterable[str]) -> list[Job]:
    """Each job once. Those of a workload are together, with the contenders that are compared near each other."""
    results = Results([])
    for name in tables:
        TABLES[name](results)
    workloads = list(dict.fromkeys(job.workload for job in results.asked_for))
    return sorted(results.asked_for,
                  key=lambda job: (workloads.index(job.workload), job.threads, list(CONTENDERS).index(job.contender)))


def render_table(name: str, runs: Sequence[Run]) -> str | None:
    """None if no run is of use to it."""
    results = Results(runs)
    text = TABLES[name](results)
    counts = sorted({len(job_runs) for job_runs in results.asked_for.values()} - {0})
    if not counts:
        return None
    span = str(counts[0]) if len(counts) == 1 else f"{counts[0]} to {counts[-1]}"
    return f"{text}\n\nSize `{runs[0]['size']}`; runs per figure: {span}."


def render(tables: Iterable[str], runs: Sequence[Run]) -> dict[str, str]:
    """The text for each marked block that these runs, which are of one size, have something for."""
    blocks = {name: text for name in tables if (text := render_table(name, runs))}
    machines = "; ".join(dict.fromkeys(run["machine"] for run in runs))
    versions = ", ".join(sorted({version for run in runs for version in run["versions"]}, key=str.lower))
    return {"machine": f"{machines}.\nVersions: {versions}.", **blocks} if blocks else {}

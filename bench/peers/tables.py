"""Turns runs into the Markdown of docs/performance.md.

A table asks a Results for its figures, and that is also how we learn which jobs it needs. A job with a failed run
has no figures, so that it can never pass for a fast one.
"""
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from math import inf
from statistics import geometric_mean, median
from typing import NamedTuple

from contenders import CONTENDERS
from runs import Job, Run, job_of

THREADS = 2
FIVE = ("churn", "trees", "gcbench", "cache", "large")
FULL_COLLECTIONS = ("fullgc", "fullgc-graph")
ORDINARY = ("orders", "sessions", "formulas", "visits")
HELD_OUT = ("catalogs", "routes")  # meant to stay out of tuning
# About twice what each takes when freed by hand on jemalloc, and at least 32 MiB: a rule that favours no collector.
EQUAL_LIMITS_MIB = {"churn": 32, "trees": 384, "gcbench": 96, "cache": 1300, "large": 768}
CACHE_LIMITS_MIB = (900, 1300, 2000)
SPLAY_LIMITS_MIB = (77, 128, 204)  # 1.5, 2.5 and 4 times what is live on Harrow
CURVED = ("harrow-server", "java", "java-g1", "java-shenandoah", "dotnet-default-server")
STALLED = ("harrow-server", "harrow-workstation", "java", "java-g1", "java-shenandoah", "java-zgc",
           "dotnet-default-server",
           "dotnet-workstation")
FASTER_JAVA = "the faster of Java Parallel and G1"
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

    def figure(self, job: Job, metric: Metric) -> float | None:
        by_round = self._by_round(job, metric)
        return median(by_round.values()) if by_round else None

    def ratio(self, job: Job, peer: str, metric: Metric) -> Ratio | None:
        if peer == FASTER_JAVA:
            peer = min("java", "java-g1", key=lambda name: self.figure(job._replace(contender=name), TIME) or inf)
        ours, theirs = self._by_round(job, metric), self._by_round(job._replace(contender=peer), metric)
        if shared_rounds := ours.keys() & theirs.keys():
            return Ratio(median(ours[round_id] / theirs[round_id] for round_id in shared_rounds), True)
        return Ratio(median(ours.values()) / median(theirs.values()), False) if ours and theirs else None


def markdown(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(cells) + " |" for cells in [head, *rows]]
    return "\n".join([lines[0], "|---" * len(head) + "|", *lines[1:]])


def title(contender: str) -> str:
    return CONTENDERS[contender].title if contender in CONTENDERS else contender


def code(names: Iterable[str]) -> list[str]:
    return [f"`{name}`" for name in names]


def jobs_of(workloads: Iterable[str], threads: int = THREADS) -> list[Job]:
    """The columns of a table. Each row puts its contender in."""
    return [Job(workload, threads, "") for workload in workloads]


def grid(results: Results, contenders: Sequence[str], jobs: Sequence[Job], *metrics: Metric) -> str:
    head = [f"`{job.workload}`" + (f" in {job.limit_mib} MiB" if job.limit_mib else "") for job in jobs]
    return markdown(["", *head], [
        [title(name), *(results.medians(job._replace(contender=name), *metrics) for job in jobs)]
        for name in contenders])


class Comparison(NamedTuple):
    ours: str
    peer: str
    metric: Metric


def in_time_and_memory(pairs: Iterable[tuple[str, str]]) -> list[Comparison]:
    return [Comparison(*pair, metric) for pair in pairs for metric in (TIME, MEMORY)]


def ratio_row(results: Results, comparison: Comparison, jobs: Sequence[Job]) -> list[str]:
    ours, peer, metric = comparison
    ratios = [results.ratio(job._replace(contender=ours), peer, metric) for job in jobs]
    known = [ratio for ratio in ratios if ratio]
    mean = None
    if known == ratios:
        mean = Ratio(geometric_mean(ratio.value for ratio in known), all(ratio.is_paired for ratio in known))
    return [f"{title(ours)} ÷ {title(peer)}", metric.title, *map(show_ratio, [*ratios, mean])]


def ratio_grid(results: Results, comparisons: Sequence[Comparison], jobs: Sequence[Job]) -> str:
    return markdown(["", "", *code(job.workload for job in jobs), "Geometric mean"],
                    [ratio_row(results, comparison, jobs) for comparison in comparisons])


def equal_heaps(results: Results) -> str:
    jobs = [Job(workload, THREADS, "")._replace(limit_mib=limit) for workload, limit in EQUAL_LIMITS_MIB.items()]
    contenders = ["harrow-server", "harrow-workstation", "java", "java-g1", "dotnet-default-server", "boehm"]
    peers = [FASTER_JAVA, "dotnet-default-server", "boehm"]
    return (grid(results, contenders, jobs, TIME, MEMORY) + "\n\n"
            + ratio_grid(results, in_time_and_memory(("harrow-server", peer) for peer in peers), jobs))


def throughput(results: Results) -> str:
    contenders = ["harrow-server", "harrow-workstation", "java", "java-g1", "dotnet-default-server", "dotnet-server",
                  "dotnet-workstation", "go", "boehm", "jemalloc"]
    return grid(results, contenders, jobs_of(FIVE), TIME, MEMORY)


def ratios(results: Results) -> str:
    """With no limit Java takes as much memory as it likes, so a ratio to that would say nothing."""
    pairs = [("harrow-server", "boehm"), ("harrow-server", "jemalloc"),
             ("harrow-server", "dotnet-default-server"), ("harrow-server", "dotnet-server"),
             ("harrow-workstation", "dotnet-workstation")]
    return ratio_grid(results, [Comparison("harrow-server", FASTER_JAVA, TIME), *in_time_and_memory(pairs)],
                      jobs_of(FIVE))


def documents(results: Results) -> str:
    return grid(results, ["harrow-server", "harrow-workstation"], jobs_of(["documents"]), TIME, MEMORY)


def latency(results: Results) -> str:
    return markdown(["", "Worst stall, ms", "Seconds", "Peak MiB"], [
        [title(name), *(results.medians(Job("cache", THREADS, name), metric) for metric in (STALL, TIME, MEMORY))]
        for name in STALLED])


def curve_grid(results: Results, contenders: Sequence[str], job: Job, limits_mib: Sequence[int]) -> str:
    return grid(results, contenders, [job._replace(limit_mib=limit) for limit in limits_mib], TIME, MEMORY)


def curves(results: Results) -> str:
    return (curve_grid(results, CURVED, Job("cache", THREADS, ""), CACHE_LIMITS_MIB) + "\n\n"
            + curve_grid(results, ["harrow-server", "harrow-workstation", "boehm"], Job("splay", 1, ""),
                         SPLAY_LIMITS_MIB))


def full_collections(results: Results) -> str:
    contenders = ["harrow-server", "harrow-one-heap", "boehm", "dotnet-server", "java"]
    jobs = jobs_of(FULL_COLLECTIONS, threads=1)
    return grid(results, contenders, jobs, FULL_COLLECTION) + "\n\n" + ratio_grid(results, [
        Comparison("harrow-server", "boehm", FULL_COLLECTION),
        Comparison("harrow-server", "dotnet-server", FULL_COLLECTION),
    ], jobs)


def inside_dotnet(results: Results) -> str:
    comparisons = in_time_and_memory([("plugin-server", "dotnet-default-server"), ("plugin-server", "dotnet-server"),
                                      ("plugin-workstation", "dotnet-workstation")])
    return "\n\n".join([grid(results, ["plugin-server", "plugin-workstation"], jobs_of(ORDINARY + HELD_OUT), TIME,
                             MEMORY),
                        *(ratio_grid(results, comparisons, jobs_of(workloads)) for workloads in (ORDINARY, HELD_OUT))])


TABLES = {"equal": equal_heaps, "throughput": throughput, "ratios": ratios, "documents": documents, "latency": latency,
          "curves": curves, "fullgc": full_collections, "dotnet": inside_dotnet}


def jobs_for(tables: Iterable[str]) -> list[Job]:
    """Each job once. Those of a workload are together, with the contenders that are compared near each other."""
    results = Results([])
    for name in tables:
        TABLES[name](results)
    workloads = list(dict.fromkeys(job.workload for job in results.asked_for))
    return sorted(results.asked_for,
                  key=lambda job: (workloads.index(job.workload), job.threads, job.limit_mib,
                                   list(CONTENDERS).index(job.contender)))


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

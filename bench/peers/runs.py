"""Makes one run in a fresh process, and keeps runs as JSON lines. A run that failed has `error`, and no figures."""
import json
import os
import re
import resource
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from contenders import CONTENDERS, Program

Run = dict[str, Any]

TIMEOUT_S = 300
TIMEOUT_STATUS = 124
TUNING_VARIABLE = re.compile(r"HARROW_|(DOTNET|COMPlus)_(GC|gc)|GC_|GO(GC|MEMLIMIT|MAXPROCS|DEBUG)$|MALLOC_CONF$"
                             r"|(_JAVA|JAVA_TOOL|JDK_JAVA)_OPTIONS$")
RUN_KEYS = {"contender", "workload", "threads", "size", "round", "machine", "versions"}
FIGURE_KEYS = {"checksum", "allocs", "wall_s", "max_rss_mib"}


class Job(NamedTuple):
    workload: str
    threads: int
    contender: str
    limit_mib: int = 0  # on the heap; 0 is none


def job_of(run: Run) -> Job:
    return Job(run["workload"], run["threads"], run["contender"], run.get("limit_mib", 0))


def describe_machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    policy = Path("/sys/kernel/mm/transparent_hugepage/enabled")
    huge_pages = re.findall(r"\[(.*)]", policy.read_text())[0] if policy.exists() else "never"
    kernel = ".".join(os.uname().release.split(".")[:2])
    return (f"{model[1] if model else os.uname().machine}, {len(os.sched_getaffinity(0))} processors, "
            f"{memory_gib:.0f} GiB, Linux {kernel} with transparent huge pages at `{huge_pages}`")


def others_cpu_s() -> float:
    """A clock of the processor time taken by the hypervisor, and by processes other than our finished children."""
    user, nice, system, _idle, _iowait, *rest = map(int, Path("/proc/stat").read_text().split()[1:9])
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (user + nice + system + sum(rest)) / os.sysconf("SC_CLK_TCK") - children.ru_utime - children.ru_stime


def execute(job: Job, size: str, program: Program) -> Run:
    values = {"{workload}": job.workload, "{threads}": str(job.threads), "{size}": size}
    variables = {name: value for name, value in os.environ.items() if not TUNING_VARIABLE.match(name)}
    # `timeout` also forks: a process that this one started directly would count Python's memory in its peak.
    command = ["timeout", "--foreground", str(TIMEOUT_S), *(values.get(word, word) for word in program.command)]
    before_s = others_cpu_s()
    done = subprocess.run(command, env={**variables, **CONTENDERS[job.contender].variables_under(job.limit_mib)},
                          capture_output=True)
    if done.returncode != 0:
        sys.stderr.buffer.write(done.stderr[-500:])
        return {"error": "timed out" if done.returncode == TIMEOUT_STATUS else f"exit status {done.returncode}"}
    try:
        result = json.loads(done.stdout)
    except ValueError:
        result = None
    if not isinstance(result, dict) or not FIGURE_KEYS <= result.keys():
        return {"error": f"printed no result: {done.stdout[:200]!r}"}
    return result | {"others_cpu_s": round(max(0, others_cpu_s() - before_s), 2)}


def find_fault(result: Run, job: Job, earlier: Iterable[Run]) -> str | None:
    for key, expected in CONTENDERS[job.contender].proof.items():
        if result.get(key) != expected:
            return f"{key} is {result.get(key)}, not {expected}"
    for other in earlier:
        if "error" not in other and (other["workload"], other["threads"]) == (job.workload, job.threads):
            for key in "checksum", "allocs":
                if result[key] != other[key]:
                    return f"{key} is {result[key]}, but {other['contender']} gave {other[key]}"
    return None


def make_run(job: Job, size: str, round_id: str, program: Program, earlier: Iterable[Run]) -> Run:
    """`earlier` are the runs of the same size that this one must agree with."""
    result = execute(job, size, program)
    if "error" not in result and (fault := find_fault(result, job, earlier)):
        result = {"error": fault}
    return {**job._asdict(), "size": size, "round": round_id, **result, "machine": describe_machine(),
            "versions": program.versions, "harrow_digest": program.harrow_digest}


def read_runs(path: Path) -> list[Run]:
    runs = []
    for number, line in enumerate(path.read_text(errors="replace").splitlines(), 1):
        try:
            run = json.loads(line)
        except ValueError:
            run = None
        if not isinstance(run, dict) or not RUN_KEYS <= run.keys() or not ("error" in run or FIGURE_KEYS <= run.keys()):
            raise ValueError(f"{path}:{number}: not a run of this command")
        runs.append(run)
    return runs


def append_run(path: Path, run: Run) -> None:
    with path.open("a") as file:
        print(json.dumps(run), file=file)

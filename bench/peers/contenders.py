"""Who takes part, how each one's program is built, and the command that runs it.

A program takes a workload, a number of threads and a size, and prints one JSON object with the field names of
`harrow bench --json`.
"""
import hashlib
import os
import shutil
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

SOURCES = Path(__file__).resolve().parent
ROOT = SOURCES.parent.parent


class NotInstalled(Exception):
    """Says what to install."""


class BuildFailed(Exception):
    """Holds what the tool printed."""


@dataclass(frozen=True)
class Program:
    command: Sequence[str]  # with {workload}, {threads} and {size} as whole arguments
    versions: Sequence[str]
    harrow_digest: str = ""  # tells builds of Harrow apart, which its version does not


Builder = Callable[[Path], Program]
JOB_ARGUMENTS = ("{workload}", "{threads}", "{size}")


def output_of(*command: str | Path, **variables: str) -> str:
    done = subprocess.run(command, env=os.environ | variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          text=True)
    if done.returncode != 0:
        raise BuildFailed(f"{' '.join(map(str, command))}\n{done.stdout}")
    return done.stdout.strip()


def find_tool(name: str, package: str) -> str:
    path = shutil.which(name)
    if not path:
        raise NotInstalled(f"{name} is not on PATH; install {package}")
    return path


def is_stale(product: Path, folder: str) -> bool:
    sources = [Path(__file__), ROOT / "Directory.Build.props", *(SOURCES / folder).iterdir()]
    return not product.exists() or any(source.stat().st_mtime > product.stat().st_mtime for source in sources)


def find_harrow(build: Path) -> Program:
    harrow = build / "bin/harrow"
    if not harrow.exists():
        raise BuildFailed(f"there is no {harrow}; run ci/build")
    return Program([str(harrow), "bench", "{workload}", "--threads", "{threads}", "--size", "{size}", "--json"],
                   [output_of(harrow, "--version").capitalize()], hashlib.sha256(harrow.read_bytes()).hexdigest()[:12])


def build_c(product: Path, title: str, library: str, package: str, *flags: str) -> Program:
    pkg_config, compiler = find_tool("pkg-config", "pkg-config"), find_tool(os.environ.get("CC", "cc"), "gcc")
    if subprocess.run([pkg_config, "--exists", library]).returncode != 0:
        raise NotInstalled(f"pkg-config does not know {library}; install {package}")
    if is_stale(product, "c"):
        output_of(compiler, "-std=gnu11", "-O2", "-Wall", "-Wextra", "-pthread", f"-I{ROOT}", *flags, "-o", product,
                  SOURCES / "c/peer.c", ROOT / "os/clock.c",
                  *output_of(pkg_config, "--cflags", "--libs", library).split())
    version = output_of(pkg_config, "--modversion", library).split("_")[0]
    return Program([str(product), *JOB_ARGUMENTS], [f"{title} {version}"])


def build_boehm(build: Path) -> Program:
    return build_c(build / "peers/boehm", "Boehm", "bdw-gc", "libgc-dev", "-DON_BOEHM")


def build_jemalloc(build: Path) -> Program:
    # The compiler must not remove allocations, or turn malloc and memset into calloc.
    return build_c(build / "peers/jemalloc", "jemalloc", "jemalloc", "libjemalloc-dev",
                   "-fno-builtin-malloc", "-fno-builtin-calloc", "-fno-builtin-free")


def build_java(build: Path) -> Program:
    javac, java = find_tool("javac", "JDK 25"), find_tool("java", "JDK 25")
    version = output_of(java, "--version").split()[1]
    if int(version.split(".")[0].split("-")[0]) < 25:
        raise NotInstalled(f"Java {version} is too old; put JDK 25 or later on PATH")
    classes = build / "peers/java"
    if is_stale(classes / "Peer.class", "java"):
        output_of(javac, "-d", classes, SOURCES / "java/Peer.java")
    return Program([java, "-XX:+UseCompactObjectHeaders", "-XX:+UseTransparentHugePages", "-Xlog:disable",
                    "-cp", str(classes), "Peer", *JOB_ARGUMENTS], [f"Java {version}"])


def build_go(build: Path) -> Program:
    go, product = find_tool("go", "Go 1.22 or later"), build / "peers/go"
    version = output_of(go, "env", "GOVERSION").removeprefix("go")
    if version.startswith("1.") and int(version[2:4]) < 22:
        raise NotInstalled(f"Go {version} is too old; install Go 1.22 or later")
    output_of(go, "build", "-C", SOURCES / "go", "-buildvcs=false", "-o", product, GOTOOLCHAIN="local", CGO_ENABLED="0")
    return Program([str(product), *JOB_ARGUMENTS], [f"Go {version}"])


def build_csharp(build: Path) -> Program:
    dotnet = shutil.which("dotnet") or shutil.which("dotnet", path=os.environ.get("DOTNET_ROOT", ""))
    if not dotnet or not any(sdk.startswith("10.") for sdk in output_of(dotnet, "--list-sdks").splitlines()):
        raise NotInstalled(".NET 10's SDK is not on PATH or in DOTNET_ROOT")
    product = build / "peers/csharp/Peer.dll"
    if is_stale(product, "csharp"):
        output_of(dotnet, "build", SOURCES / "csharp", "--configuration", "Release", "--disable-build-servers",
                  "--artifacts-path", build / "peers/csharp-artifacts", "--output", product.parent,
                  DOTNET_CLI_TELEMETRY_OPTOUT="1", DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE="1")
        product.touch()
    runtimes = [line.split()[1] for line in output_of(dotnet, "--list-runtimes").splitlines()
                if line.startswith("Microsoft.NETCore.App 10.")]
    return Program([dotnet, str(product), *JOB_ARGUMENTS], [f".NET {runtimes[-1]}"])


def build_csharp_on_harrow(build: Path) -> Program:
    harrow, csharp = find_harrow(build), build_csharp(build)
    return Program([harrow.command[0], "dotnet", *csharp.command[1:]], [*harrow.versions, *csharp.versions],
                   harrow.harrow_digest)


JAVA_OPTIONS = "JDK_JAVA_OPTIONS"


@dataclass(frozen=True)
class Contender:
    name: str
    title: str
    builder: Builder
    variables: Mapping[str, str] = field(default_factory=dict)
    proof: Mapping[str, object] = field(default_factory=dict)  # what a result says if the variables took effect

    def variables_under(self, limit_mib: int) -> Mapping[str, str]:
        """Each reads the one that is meant for it. Those that can be told to use the whole heap at once are."""
        size = f"{limit_mib}M"
        return self.variables if not limit_mib else {
            **self.variables, "HARROW_HeapHardLimit": size, "DOTNET_GCHeapHardLimit": f"{limit_mib << 20:x}",
            "GC_INITIAL_HEAP_SIZE": size, "GC_MAXIMUM_HEAP_SIZE": size,
            JAVA_OPTIONS: f"{self.variables.get(JAVA_OPTIONS, '')} -Xms{size} -Xmx{size}"}


CONTENDERS = {contender.name: contender for contender in [
    Contender("harrow-server", "Harrow server", find_harrow, {"HARROW_Server": "true"}, {"backend": "server"}),
    Contender("harrow-one-heap", "Harrow server, `HeapCount=1`", find_harrow,
              {"HARROW_Server": "true", "HARROW_HeapCount": "1"}, {"backend": "server", "heaps": 1}),
    Contender("java", "Java Parallel", build_java, {JAVA_OPTIONS: "-XX:+UseParallelGC"}),
    Contender("java-g1", "Java G1", build_java, {JAVA_OPTIONS: "-XX:+UseG1GC"}),
    Contender("java-shenandoah", "Java Shenandoah", build_java,
              {JAVA_OPTIONS: "-XX:+UseShenandoahGC -XX:ShenandoahGCMode=generational"}),
    Contender("java-zgc", "Java ZGC", build_java, {JAVA_OPTIONS: "-XX:+UseZGC"}),
    Contender("jemalloc", "jemalloc, freed by hand", build_jemalloc),
    Contender("boehm", "Boehm", build_boehm),
    Contender("dotnet-default-server", ".NET server", build_csharp, {"DOTNET_gcServer": "1"},
              {"backend": "server", "on_harrow": False}),
    Contender("dotnet-server", ".NET server, adaptation off", build_csharp,
              {"DOTNET_gcServer": "1", "DOTNET_GCDynamicAdaptationMode": "0"},
              {"backend": "server", "on_harrow": False}),
    Contender("plugin-server", ".NET on Harrow server", build_csharp_on_harrow, {"HARROW_Server": "true"},
              {"backend": "server", "on_harrow": True}),
    Contender("harrow-workstation", "Harrow workstation", find_harrow, {}, {"backend": "workstation"}),
    Contender("dotnet-workstation", ".NET workstation", build_csharp, {},
              {"backend": "workstation", "on_harrow": False}),
    Contender("plugin-workstation", ".NET on Harrow workstation", build_csharp_on_harrow, {},
              {"backend": "workstation", "on_harrow": True}),
    Contender("go", "Go", build_go),
]}

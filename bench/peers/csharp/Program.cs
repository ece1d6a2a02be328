// Usage: Peer WORKLOAD THREADS small|std. Runs a workload on whichever collector the runtime has loaded, and prints
// one JSON object. The workloads that bench/workloads also has must make the same allocations and checksums.
using System.Diagnostics;
using System.Runtime;
using System.Text.Json;

var workloads = new Dictionary<string, Action<Run>>
{
    ["churn"] = run => run.ForkAndJoin(Churn.Work),
    ["trees"] = Trees.Lead,
    ["gcbench"] = run => run.ForkAndJoin(GcBench.Work),
    ["cache"] = run => run.ForkAndJoin(Cache.Work),
    ["large"] = run => run.ForkAndJoin(Large.Work),
    ["fullgc"] = run => FullGc.Lead(run, isGraph: false),
    ["fullgc-graph"] = run => FullGc.Lead(run, isGraph: true),
    ["orders"] = run => run.ForkAndJoin(Orders.Work),
    ["sessions"] = run => run.ForkAndJoin(Sessions.Work),
    ["formulas"] = run => run.ForkAndJoin(Formulas.Work),
    ["visits"] = run => run.ForkAndJoin(Visits.Work),
    ["catalogs"] = run => run.ForkAndJoin(Catalogs.Work),
    ["routes"] = run => run.ForkAndJoin(Routes.Work),
};
if (args is not [var name, var threadsText, "small" or "std"] || !workloads.TryGetValue(name, out var workload)
    || !int.TryParse(threadsText, out int threads) || threads is < 1 or > 64)
{
    Console.Error.WriteLine($"usage: Peer {string.Join('|', workloads.Keys)} THREADS small|std, with 1 to 64 threads");
    return 2;
}

var run = new Run(threads, isSmall: args[2] == "small");
var clock = Stopwatch.StartNew();
workload(run);
double wallSeconds = clock.Elapsed.TotalSeconds;
double peakMiB = Process.GetCurrentProcess().PeakWorkingSet64 / 1048576.0;

var result = new Dictionary<string, object>
{
    ["checksum"] = run.Checksum.ToString("x16"),
    ["allocs"] = run.Allocations,
    ["wall_s"] = wallSeconds,
    ["max_rss_mib"] = peakMiB,
    ["alloc_mib"] = GC.GetTotalAllocatedBytes() >> 20,
    ["gen_collections"] = new[] { GC.CollectionCount(0), GC.CollectionCount(1), GC.CollectionCount(2) },
    ["pause_total_ms"] = GC.GetTotalPauseDuration().TotalMilliseconds,
    ["backend"] = GCSettings.IsServerGC ? "server" : "workstation",
    ["on_harrow"] = GC.GetConfigurationVariables().ContainsKey("HarrowVersion"),
};
if (run.LongestBatch > TimeSpan.Zero)
    result["max_us"] = run.LongestBatch.TotalMicroseconds;
if (run.FullCollectionMs.Count > 0)
    result["full_ms"] = run.FullCollectionMs;
Console.WriteLine(JsonSerializer.Serialize(result));
return 0;

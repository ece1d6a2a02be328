// Usage: Torture SECONDS SEED. Threads run every exercise while this one asks for collections of every kind.
// The first false claim ends the process. Otherwise it prints one JSON object.
using System.Diagnostics;
using System.Runtime;
using System.Text.Json;

const int ThreadCount = 4, MinRounds = 3000, MinCycles = 2, CollectionsToDie = 50;

var duration = TimeSpan.FromSeconds(int.Parse(args[0]));
var seeds = new Random(int.Parse(args[1]));
bool mustStop = false;
long rounds = 0;
var finished = new Barrier(ThreadCount);

object[][] survivors = Fragment();
GCSettings.LatencyMode = GCLatencyMode.SustainedLowLatency;
Thread[] threads = [.. Enumerable.Range(0, ThreadCount).Select(_ => new Thread(Work))];
Array.ForEach(threads, thread => thread.Start(seeds.Next()));
var clock = Stopwatch.StartNew();
for (int cycle = 0; cycle < MinCycles || Interlocked.Read(ref rounds) < MinRounds * ThreadCount || clock.Elapsed < duration; cycle++)
    CollectInEveryWay();
Volatile.Write(ref mustStop, true);
Array.ForEach(threads, thread => thread.Join());
Check.That(survivors.All(link => link[0] == survivors[0] && link[1] == link), "compaction keeps every reference");

// Unloading and resurrection each take several collections.
for (int i = 0; !(Finalizers.AllHaveRun() && Mortals.AllAreDead()); i++)
{
    Check.That(i < CollectionsToDie, Mortals.AllAreDead() ? "every finalizer runs" : "what is unreachable dies");
    GC.Collect();
    GC.WaitForPendingFinalizers();
}
Console.WriteLine(JsonSerializer.Serialize(new Dictionary<string, object>(GC.GetConfigurationVariables()) { ["Rounds"] = rounds }));

void Work(object seed)
{
    var store = new Store(new Random((int)seed));
    Exercise[] exercises =
    [
        new Fields(store), new StructCopies(store), new ArrayCopies(store), new Atomics(store), new LargeObjects(store),
        new FrozenObjects(store), new Interiors(store), new Pins(store), new Locks(store), new Tasks(store),
        new Exceptions(store), new ShortThreads(store), new Handles(store), new WeakTables(store), new Finalizers(store),
        new Assemblies(store), new DynamicMethods(store),
    ];
    for (; !Volatile.Read(ref mustStop); Interlocked.Increment(ref rounds))
    {
        foreach (Exercise exercise in exercises)
        {
            if (store.Random.Next(exercise.Rarity) == 0)
                exercise.Step();
        }
    }
    Array.ForEach(exercises, exercise => exercise.Finish());
    store.Verify();
    // On any collector, a thread that ends after using an unloaded assembly's thread statics can make the runtime
    // drop those of another thread, in an assembly loaded since.
    finished.SignalAndWait();
}

// Leaves more gaps in gen2 than its budget would fill, for the first cycles to empty in steps while the threads run.
static object[][] Fragment()
{
    const int Count = 3 << 13, KeptOneIn = 8, LinkLength = 128;
    var links = new object[Count][];
    for (int i = 0; i < Count; i++)
    {
        links[i] = new object[LinkLength];
        (links[i][0], links[i][1]) = (links[0], links[i]);
    }
    GC.Collect(1);
    GC.Collect(1);
    object[][] kept = [.. links.Where((_, i) => i % KeptOneIn == 0)];
    Array.Clear(links);
    return kept;
}

void CollectInEveryWay()
{
    // The budgets start these, and they run in the background.
    int target = GC.CollectionCount(2) + seeds.Next(3, 8);
    while (GC.CollectionCount(2) < target)
        Thread.Sleep(10);

    GC.Collect(2, GCCollectionMode.Forced, blocking: false);
    Thread.Sleep(seeds.Next(20)); // so that the next one cuts it short anywhere
    if (seeds.Next(2) == 0)
        GCSettings.LargeObjectHeapCompactionMode = GCLargeObjectHeapCompactionMode.CompactOnce;
    GC.Collect(2, seeds.Next(4) == 0 ? GCCollectionMode.Aggressive : GCCollectionMode.Forced, blocking: true, compacting: true);
    GC.Collect(seeds.Next(3), GCCollectionMode.Forced, blocking: true, compacting: seeds.Next(2) == 0);
}

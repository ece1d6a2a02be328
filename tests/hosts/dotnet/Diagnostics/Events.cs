// Counts collections three ways: by GC.CollectionCount, by an EventListener, and by TraceEvent.
using System.Diagnostics.Tracing;
using System.Text.Json;
using Microsoft.Diagnostics.Tracing;
using Microsoft.Diagnostics.Tracing.Analysis;
using Microsoft.Diagnostics.Tracing.Parsers.Clr;

sealed class Listener : EventListener
{
    public readonly int[] Collections = new int[3];
    public readonly SemaphoreSlim Ends = new(0);
    public long TickedBytes;

    protected override void OnEventSourceCreated(EventSource source)
    {
        if (source.Name == "Microsoft-Windows-DotNETRuntime")
            EnableEvents(source, EventLevel.Verbose, (EventKeywords)1);
    }

    protected override void OnEventWritten(EventWrittenEventArgs written)
    {
        long Field(string name) => Convert.ToInt64(written.Payload[written.PayloadNames.IndexOf(name)]);
        if (written.EventName.StartsWith("GCStart"))
            for (int generation = 0; generation <= Field("Depth"); generation++)
                Collections[generation]++;
        else if (written.EventName.StartsWith("GCEnd"))
            Ends.Release();
        else if (written.EventName.StartsWith("GCAllocationTick"))
            TickedBytes += Field("AllocationAmount64");
    }
}

static class Events
{
    public static void Collect(string outputPath)
    {
        using var listener = new Listener();
        long beforeBytes = GC.GetTotalAllocatedBytes(precise: true);
        var kept = new object[20_000];
        for (int round = 0; round < 3; round++)
        {
            for (int i = 0; i < kept.Length; i++)
                kept[i] = new byte[i % 500 == 0 ? 100_000 : 1000];
            GC.Collect(round);
            Program.CollectInBackground();
            // This one is cut short.
            GC.Collect(2, GCCollectionMode.Forced, blocking: false);
            GC.Collect(2, GCCollectionMode.Forced, blocking: true, compacting: round == 1);
        }
        long allocatedBytes = GC.GetTotalAllocatedBytes(precise: true) - beforeBytes;
        // The listener allocates too, so from here on nothing is collected.
        if (!GC.TryStartNoGCRegion(50 << 20))
            throw new OutOfMemoryException();
        int[] counted = [.. Enumerable.Range(0, 3).Select(GC.CollectionCount)];
        for (int i = 0; i < counted[0]; i++)
            if (!listener.Ends.Wait(TimeSpan.FromMinutes(1)))
                throw new TimeoutException($"only {i} of {counted[0]} collections ended");
        File.WriteAllText(outputPath, JsonSerializer.Serialize(new
        {
            Counted = counted,
            Listened = listener.Collections,
            listener.TickedBytes,
            AllocatedBytes = allocatedBytes,
            LastHeapBytes = GC.GetGCMemoryInfo().HeapSizeBytes,
        }));
    }

    public static void Read(string tracePath)
    {
        using var source = new EventPipeEventSource(tracePath);
        source.NeedLoadedDotNetRuntimes();
        source.Process();
        var collections = source.Processes().Select(process => process.LoadedDotNetRuntime()).Single(runtime => runtime != null).GC.GCs;
        Console.WriteLine(JsonSerializer.Serialize(new
        {
            Collections = Enumerable.Range(0, 3).Select(generation => collections.Count(each => each.Generation >= generation)),
            Background = collections.Count(each => each.Type == GCType.BackgroundGC),
            Unfinished = collections.Count(each => !each.IsComplete),
            LastHeapBytes = collections[^1].HeapStats.TotalHeapSize,
            collections[^1].HeapCount,
        }));
    }
}

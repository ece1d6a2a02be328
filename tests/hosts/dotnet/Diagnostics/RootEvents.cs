// Pins objects and changes handles, and prints what an EventListener hears of them, in words that name no address.
using System.Collections.Concurrent;
using System.Diagnostics.Tracing;
using System.Runtime.InteropServices;

struct OnStack { public long Word; }
record struct InHandle(long Word);
record struct Old(long Word);

sealed class Recorder : EventListener
{
    public readonly BlockingCollection<EventWrittenEventArgs> Heard = new();

    protected override void OnEventSourceCreated(EventSource source)
    {
        const EventKeywords CollectionsAndHandles = (EventKeywords)3;
        if (source.Name == "Microsoft-Windows-DotNETRuntime")
            EnableEvents(source, EventLevel.Verbose, CollectionsAndHandles);
    }

    protected override void OnEventWritten(EventWrittenEventArgs written) => Heard.Add(written);

    /// <summary>Those up to the end of the latest collection.</summary>
    public List<EventWrittenEventArgs> Take()
    {
        var taken = new List<EventWrittenEventArgs>();
        for (int last = GC.CollectionCount(0); Heard.TryTake(out var written, TimeSpan.FromMinutes(1));)
        {
            taken.Add(written);
            if (written.EventName.StartsWith("GCEnd") && RootEvents.Number(written, "Count") == last)
                return taken;
        }
        throw new TimeoutException("the latest collection did not end");
    }
}

static unsafe class RootEvents
{
    const int Threads = 4;

    static object Field(EventWrittenEventArgs written, string name) => written.Payload[written.PayloadNames.IndexOf(name)];

    public static long Number(EventWrittenEventArgs written, string name) =>
        Field(written, name) is IntPtr pointer ? pointer : Convert.ToInt64(Field(written, name));

    public static void Report()
    {
        var old = GCHandle.Alloc(new Old[1], GCHandleType.Pinned);
        // The generation of a pinned object need not rise, so this one is pinned only once it is old.
        old.Target = MakeOld(new Old[1]);
        using var recorder = new Recorder();
        ReportPins(recorder, "young", () => GC.Collect(0));
        ReportPins(recorder, "full", () => GC.Collect());
        ReportPins(recorder, "compacting", () => GC.Collect(2, GCCollectionMode.Forced, blocking: true, compacting: true));
        ReportHandles(recorder);
        old.Free();
    }

    static T MakeOld<T>(T made)
    {
        while (GC.GetGeneration(made) < 2)
            GC.Collect();
        return made;
    }

    static void ReportPins(Recorder recorder, string title, Action collect)
    {
        GC.Collect();
        recorder.Take();
        var addresses = new ConcurrentBag<long>();
        using var meeting = new Barrier(Threads + 1);
        void HoldPin()
        {
            fixed (OnStack* inside = &(new OnStack[10])[5])
            {
                addresses.Add((long)(inside - 5));
                meeting.SignalAndWait();
                meeting.SignalAndWait();
                inside->Word++;
            }
        }
        var threads = Enumerable.Range(0, Threads).Select(_ => new Thread(HoldPin)).ToList();
        threads.ForEach(thread => thread.Start());
        var pinned = GCHandle.Alloc(new InHandle[20], GCHandleType.Pinned);
        var unpinned = GCHandle.Alloc(new InHandle[30]);
        addresses.Add(pinned.AddrOfPinnedObject());
        meeting.SignalAndWait();
        collect();
        var heard = recorder.Take();
        meeting.SignalAndWait();
        threads.ForEach(thread => thread.Join());

        const int ElementsOffset = 16;
        var lines =
            from written in heard
            where written.EventName == "PinObjectAtGCTime" && Field(written, "TypeName") is "OnStack[]" or "InHandle[]" or "Old[]"
            let place = addresses.Contains(Number(written, "ObjectID") + ElementsOffset) ? "here" : "elsewhere"
            let root = Number(written, "HandleID") == (GCHandle.ToIntPtr(pinned) & ~7) ? "the handle" : "another root"
            select $"{title}: {Field(written, "TypeName")} of {Number(written, "ObjectSize")} bytes, {place}, by {root}";
        foreach (var same in lines.Order().GroupBy(line => line))
            Console.WriteLine($"{same.Key}: {same.Count()}");
        pinned.Free();
        unpinned.Free();
    }

    static void ReportHandles(Recorder recorder)
    {
        var old = MakeOld(new object());
        foreach (var type in Enum.GetValues<GCHandleType>())
        {
            var handle = GCHandle.Alloc(null, type);
            long address = GCHandle.ToIntPtr(handle) & ~7;
            GC.Collect();
            // Earlier handles may have had this address.
            var heard = recorder.Take().Where(IsOurs).TakeLast(1).ToList();
            handle.Target = new object();
            handle.Target = old;
            handle.Target = "frozen";
            handle.Free();
            GC.Collect();
            heard.AddRange(recorder.Take().Where(IsOurs).Take(4));
            Console.WriteLine($"{type}: " + string.Join(", ", heard.Select(Describe)));

            bool IsOurs(EventWrittenEventArgs written) => written.EventName.EndsWith("GCHandle") && Number(written, "HandleID") == address;
        }
    }

    static string Describe(EventWrittenEventArgs written) =>
        written.EventName == "DestroyGCHandle" ? "destroyed"
        : $"kind {Number(written, "Kind")} " + (Number(written, "ObjectID") == 0 ? "empty" : $"gen {Number(written, "Generation")}");
}

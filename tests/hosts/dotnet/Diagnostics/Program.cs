// Programs for diagnostic tools to look at, and a reader of their traces. The first argument chooses one.
using System.Diagnostics;
using System.Runtime;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

sealed class Planted
{
    public Planted Next;

    public static Planted Chain(int length)
    {
        Planted first = null;
        for (int i = 0; i < length; i++)
            first = new Planted { Next = first };
        return first;
    }
}

static class Program
{
    public static object Sink;

    static void Main(string[] args)
    {
        Action run = args[0] switch
        {
            "collect" => () => Events.Collect(args[1]),
            "read" => () => Events.Read(args[1]),
            "follow" => () => Profiled.Follow(args[1]),
            "attach" => () => Profiled.AttachAndFollow(args[1]),
            "roots" => RootEvents.Report,
            "lttng" => CollectAroundSessionStart,
            "storm" => Storm,
            "plant" => Plant,
            "crash" => CrashHere,
            _ => throw new ArgumentException(args[0]),
        };
        run();
    }

    /// <summary>Asks for a background collection, and waits until that or a blocking one has ended.</summary>
    public static GCMemoryInfo CollectInBackground()
    {
        GCSettings.LatencyMode = GCLatencyMode.SustainedLowLatency; // or a small heap is collected at once
        long started = GC.CollectionCount(0);
        GC.Collect(2, GCCollectionMode.Forced, blocking: false);
        for (;; Thread.Sleep(1))
            foreach (var kind in new[] { GCKind.Background, GCKind.FullBlocking })
                if (GC.GetGCMemoryInfo(kind) is var info && info.Index > started)
                    return info;
    }

    /// <summary>Of lttng.c.</summary>
    [DllImport("liblttng-ust-tracepoint.so.0", EntryPoint = "start_session")]
    static extern void StartSession();

    static void CollectAroundSessionStart()
    {
        for (int i = 0; i < 200; i++)
            Sink = new byte[1000];
        GC.Collect();
        StartSession();
        GC.Collect();
        GC.Collect();
        GCHandle.Alloc(Sink).Free();
    }

    static void Storm()
    {
        Thread.Sleep(TimeSpan.FromSeconds(2.5));
        Sink = Planted.Chain(5_000_000); // so that a pause is far longer than a wait for a processor
        // A managed thread reads the counters, and would starve with no gap between the pauses.
        for (var clock = Stopwatch.StartNew(); clock.Elapsed.TotalSeconds < 5; Thread.Sleep(1))
            GC.Collect();
    }

    /// <summary>Keeps 12,345 among dead ones of every age, until its input ends.</summary>
    static void Plant()
    {
        var kept = new Planted[3];
        for (int i = 0; i < kept.Length; i++)
        {
            GC.Collect();
            kept[i] = Planted.Chain(12_345 / kept.Length);
            Sink = Planted.Chain(1000);
        }
        Sink = kept;
        Console.WriteLine(Environment.ProcessId);
        Console.In.ReadToEnd();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void CrashHere()
    {
        Sink = Planted.Chain(1_000_000);
        Environment.FailFast("on purpose");
    }
}

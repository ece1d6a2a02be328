// What Harrow promises and the stock collector does not.
using System.Diagnostics;

namespace Limits;

static class Promises
{
    static long PeakResidentBytes()
    {
        using var self = Process.GetCurrentProcess();
        return self.PeakWorkingSet64;
    }

    [Alone("HARROW_HeapHardLimit=256MB")]
    public static void SmallAndThenLargeObjectsFillTheLimit()
    {
        const int LimitBytes = 256 * MB, RuntimeGrowthBytes = 8 * MB;
        long residentBytes = PeakResidentBytes();
        foreach (int blockBytes in new[] { 64, MB, KB })
        {
            long keptBytes = FillUntilOutOfMemory(blockBytes).KeptBytes;
            Console.WriteLine($"blocks of {blockBytes} bytes filled {100.0 * keptBytes / LimitBytes:F1}% of the limit");
            Between(0.85 * LimitBytes, LimitBytes, keptBytes);
            Between(0, LimitBytes, CommittedBytes);
        }
        Between(0, LimitBytes + RuntimeGrowthBytes, PeakResidentBytes() - residentBytes);
    }

    /// <summary>The failure stops the program, to describe its heap, but collects nothing.</summary>
    [Alone("HARROW_HeapHardLimit=256MB")]
    public static void YoungObjectsAreStillCountedAfterAnImpossibleRequest()
    {
        var kept = Enumerable.Range(0, 500).Select(_ => new byte[KB]).ToArray();
        try
        {
            GC.KeepAlive(new byte[1000 * MB]);
        }
        catch (OutOfMemoryException)
        {
            Between(500 * KB, 256 * MB, GC.GetTotalMemory(false));
            GC.KeepAlive(kept);
            return;
        }
        That(false);
    }

    /// <summary>A growing list is allocated in gen2, which must not show.</summary>
    [Alone]
    public static void NewObjectsAreCountedOnceAndDieYoungWhileEverythingSurvives()
    {
        var kept = new LinkedList<byte[]>();
        for (int i = 0; i < 300_000; i++)
        {
            kept.AddLast(new byte[KB]);
            if (i % 10_000 == 0)
                Between(0, GC.GetTotalAllocatedBytes() + MB, GC.GetTotalMemory(false));
        }
        int oldCollections = GC.CollectionCount(2);
        var (generation, dead) = NewGarbage();
        GC.Collect(0, GCCollectionMode.Forced, blocking: false);
        That(generation == 0 && !dead.IsAlive);
        Console.WriteLine($"collecting gen0 took {GC.CollectionCount(2) - oldCollections} collections of gen2");
        GC.KeepAlive(kept);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static (int Generation, WeakReference Dead) NewGarbage()
    {
        var garbage = new object();
        return (GC.GetGeneration(garbage), new WeakReference(garbage));
    }

    /// <summary>Keeps 2 GB, and then only one block in 40.</summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    static object[] SurvivorsOfABurst()
    {
        var blocks = Blocks(2000 * MB);
        AtLeast(2000 * MB, Environment.WorkingSet);
        return [.. blocks.Where((_, i) => i % 40 == 0)];
    }

    [Alone]
    public static void AnIdleProgramGivesBackABurst()
    {
        var kept = SurvivorsOfABurst();
        var clock = Stopwatch.StartNew();
        // Judged by one reading, since printing takes memory too.
        long residentBytes;
        while ((residentBytes = Environment.WorkingSet) >= 150 * MB && clock.Elapsed < Patience)
            Thread.Sleep(250);
        Console.WriteLine($"{residentBytes / MB} MB resident after {clock.Elapsed.TotalSeconds:F1} s idle");
        Between(50 * MB, 150 * MB, residentBytes);
        That(kept.All(block => block is byte[] { Length: KB - ArrayHeaderBytes }));
    }

    [Alone]
    public static void ALongChainOfDependentHandlesResolves()
    {
        Semantics.DependentHandles.ChainLastsAsLongAsItsFirstKey(100_000, lastLinkFirst: true);
        Console.WriteLine($"a chain of 100,000: {GC.GetTotalPauseDuration().TotalMilliseconds:F0} ms in " +
            $"{GC.CollectionCount(0)} pauses");
    }

    static double MedianGen0PauseMicroseconds()
    {
        GC.Collect();
        GC.Collect();
        return Enumerable.Range(0, 101).Select(_ =>
        {
            MakeGarbage(100 * KB);
            GC.Collect(0);
            return GC.GetGCMemoryInfo().PauseDurations[0].TotalMicroseconds;
        }).Order().ElementAt(50);
    }

    // The pauses are printed and not judged, since they depend on the machine's load.
    [Alone]
    public static void AMillionOldDependentHandlesHoldTheirValuesThroughGen0Collections()
    {
        double aloneMicroseconds = MedianGen0PauseMicroseconds();
        var keys = Enumerable.Range(0, 1_000_000).Select(_ => new Link()).ToArray();
        var handles = Array.ConvertAll(keys, key => new DependentHandle(key, new Link(key)));
        Console.WriteLine($"median gen0 pause: {aloneMicroseconds:F1} us, and {MedianGen0PauseMicroseconds():F1} us " +
            "with a million old dependent handles");
        for (int i = 0; i < handles.Length; i += 1000)
            handles[i].Dependent = new Link(keys[i]);
        GC.Collect(0);
        MakeGarbage(MB);
        That(handles.Zip(keys).All(pair => pair.First.Dependent is Link value && value.Next == pair.Second));
    }

    [Alone]
    public static void ScatteredPinsHoldLittleMemory()
    {
        var pins = new (GCHandle Handle, nint Address)[500];
        long peakBytes = 0;
        for (int i = 0; i < pins.Length; i++)
        {
            var handle = GCHandle.Alloc(Block(KB), GCHandleType.Pinned);
            pins[i] = (handle, handle.AddrOfPinnedObject());
            Marshal.WriteInt32(pins[i].Address, i);
            MakeGarbage(4 * MB);
            peakBytes = Math.Max(peakBytes, CommittedBytes);
        }
        Console.WriteLine($"500 pins: at most {peakBytes / MB} MB committed");
        Between(1, 64 * MB, peakBytes);
        for (int i = 0; i < pins.Length; i++)
            Equal((pins[i].Address, i), (pins[i].Handle.AddrOfPinnedObject(), Marshal.ReadInt32(pins[i].Address)));
    }

    [Alone]
    public static void ABackgroundGen2IsAnnouncedAndCompleted()
    {
        GCSettings.LatencyMode = GCLatencyMode.SustainedLowLatency;
        Equal(1, Semantics.Notifications.AnnouncedOf(1));
        That(GC.GetGCMemoryInfo(GCKind.Background).Concurrent);
    }
}

using System.Diagnostics;

namespace Semantics;

static class Statistics
{
    const int LargeArea = 3, PinnedArea = 4;

    static void IsConsistent(GCMemoryInfo info)
    {
        var areas = info.GenerationInfo.ToArray();
        Equal(5, areas.Length);
        Equal(info.HeapSizeBytes, areas.Sum(area => area.SizeAfterBytes));
        Equal(info.FragmentedBytes, areas.Sum(area => area.FragmentationAfterBytes));
        foreach (var area in areas)
        {
            Between(0, area.SizeBeforeBytes, area.FragmentationBeforeBytes);
            Between(0, area.SizeAfterBytes, area.FragmentationAfterBytes);
        }
        Between(info.HeapSizeBytes - info.FragmentedBytes, info.TotalAvailableMemoryBytes, info.TotalCommittedBytes);
        AtLeast(1, info.MemoryLoadBytes);
        AtLeast(info.TotalAvailableMemoryBytes / 2, info.HighMemoryLoadThresholdBytes);
        Between(0, 100, info.PauseTimePercentage);
        Between(1, GC.GetTotalPauseDuration().Ticks, info.PauseDurations[0].Ticks);
        Equal(info.Concurrent, info.PauseDurations[1] > TimeSpan.Zero);
    }

    static long ObjectBytesBefore(GCGenerationInfo area) => area.SizeBeforeBytes - area.FragmentationBeforeBytes;

    static long ObjectBytesAfter(GCGenerationInfo area) => area.SizeAfterBytes - area.FragmentationAfterBytes;

    [Alone]
    public static void EachKindOfInfoDescribesItsLatestCollection()
    {
        foreach (var kind in new[] { GCKind.Ephemeral, GCKind.Background })
        {
            var none = GC.GetGCMemoryInfo(kind);
            Equal((0, 0, 0), (none.Index, none.HeapSizeBytes, none.TotalCommittedBytes));
        }
        foreach (int generation in new[] { 2, 0, 1 })
        {
            GC.Collect(generation);
            foreach (var kind in new[] { GCKind.Any, generation == 2 ? GCKind.FullBlocking : GCKind.Ephemeral })
            {
                var info = GC.GetGCMemoryInfo(kind);
                Equal((GC.CollectionCount(0), generation, false), (info.Index, info.Generation, info.Concurrent));
                IsConsistent(info);
            }
        }
        Equal(GC.CollectionCount(0) - 2, GC.GetGCMemoryInfo(GCKind.FullBlocking).Index);
    }

    [Alone]
    public static void InfoDescribesABackgroundCollection()
    {
        var info = Latency.NextGen2In(GCLatencyMode.SustainedLowLatency);
        if (OnHarrow || info.Concurrent) // the stock collector leaves an index there when it blocks after all
            Equal(info.Index, GC.GetGCMemoryInfo(GCKind.Background).Index);
        Equal(2, info.Generation);
        AtLeast(20 * MB, info.PromotedBytes);
        Between(20 * MB, 22 * MB, ObjectBytesAfter(info.GenerationInfo[2]));
        if (OnHarrow) // the stock collector takes its figures one by one, while the program allocates
            IsConsistent(info);
    }

    [Alone]
    public static void InfoFollowsSurvivorsThroughTheGenerations()
    {
        const int KeptBytes = 100 * KB, SlackBytes = 30 * KB;
        var kept = Blocks(KeptBytes);
        MakeGarbage(KeptBytes);
        for (int generation = 0; generation < 2; generation++)
        {
            GC.Collect(generation);
            var info = GC.GetGCMemoryInfo();
            GCGenerationInfo from = info.GenerationInfo[generation], to = info.GenerationInfo[generation + 1];
            long beforeBytes = generation == 0 ? 2 * KeptBytes : KeptBytes;
            Between(beforeBytes, beforeBytes + SlackBytes, ObjectBytesBefore(from));
            Between(0, SlackBytes, ObjectBytesAfter(from));
            Between(KeptBytes, KeptBytes + SlackBytes, info.PromotedBytes);
            Between(KeptBytes, KeptBytes + SlackBytes, ObjectBytesAfter(to) - ObjectBytesBefore(to));
        }
        GC.KeepAlive(kept);
    }

    [Alone(NotConcurrent)]
    public static void InfoTellsLargeFromPinnedAndObjectsFromGaps()
    {
        var pinned = GC.AllocateArray<byte>(2 * MB, pinned: true);
        var large = Blocks(9 * MB, MB);
        GC.Collect();
        for (int i = 1; i < large.Length; i += 2)
            large[i] = null;
        GC.Collect();
        var info = GC.GetGCMemoryInfo();
        Between(9 * MB, 9.1 * MB, ObjectBytesBefore(info.GenerationInfo[LargeArea]));
        Between(5 * MB, 5.1 * MB, ObjectBytesAfter(info.GenerationInfo[LargeArea]));
        Between(3 * MB, 5 * MB, info.GenerationInfo[LargeArea].FragmentationAfterBytes);
        Between(2 * MB, 2.1 * MB, ObjectBytesAfter(info.GenerationInfo[PinnedArea]));
        Between(7 * MB, 8 * MB, info.PromotedBytes);
        IsConsistent(info);
        GC.KeepAlive((pinned, large));
    }

    [Alone]
    public static void ACompactedHeapIsNotFragmented()
    {
        var kept = Blocks(100 * KB);
        Compact();
        Compact();
        var info = GC.GetGCMemoryInfo();
        Between(0, info.HeapSizeBytes / 10, info.FragmentedBytes);
        GC.KeepAlive(kept);
    }

    [Alone]
    public static void ANonBlockingCollectionIsCountedWhenTheCallReturns()
    {
        GCSettings.LatencyMode = GCLatencyMode.SustainedLowLatency;
        var kept = Blocks(20 * MB, 64);
        for (int i = 0; i < 5; i++)
        {
            GC.Collect();
            AtLeast(1, Counts.During(() => GC.Collect(2, GCCollectionMode.Forced, blocking: false)).Gen2);
        }
        GC.KeepAlive(kept);
    }

    [Alone]
    public static void InfoCountsPinsAndTellsOfCompaction()
    {
        var handles = Array.ConvertAll(Blocks(100 * KB), block => GCHandle.Alloc(block, GCHandleType.Pinned));
        int leastPins = OnHarrow || !InServerMode ? 100 : 1; // the stock server mode's threads add to one count with no lock
        GC.Collect(0);
        Between(leastPins, 110, GC.GetGCMemoryInfo().PinnedObjectsCount);
        Compact();
        Between(leastPins, 110, GC.GetGCMemoryInfo().PinnedObjectsCount);
        Array.ForEach(handles, handle => handle.Free());
        Compact();
        Between(0, 10, GC.GetGCMemoryInfo().PinnedObjectsCount);
        That(GC.GetGCMemoryInfo().Compacted);
    }

    [Alone(NotConcurrent)]
    public static void PausesAddUpToTheTotal()
    {
        var kept = Blocks(20 * MB, 64);
        GC.Collect();
        TimeSpan before = GC.GetTotalPauseDuration(), sum = TimeSpan.Zero;
        var clock = Stopwatch.StartNew();
        for (int i = 0; i < 6; i++)
        {
            GC.Collect(i % 3);
            sum += GC.GetGCMemoryInfo().PauseDurations[0];
        }
        Between(1, clock.Elapsed.Ticks, sum.Ticks);
        Between(sum.Ticks - 100, sum.Ticks + 100, (GC.GetTotalPauseDuration() - before).Ticks);
        Between(0.01, 100, GC.GetGCMemoryInfo().PauseTimePercentage);
        GC.KeepAlive(kept);
    }

    [Alone(NotConcurrent)]
    public static void TotalMemoryFollowsWhatIsKept()
    {
        foreach (var (keptBytes, blockBytes) in new[] { (100 * KB, KB), (30 * MB, KB), (30 * MB, MB) })
        {
            long before = GC.GetTotalMemory(true), slackBytes = keptBytes / 50 + 30 * KB;
            var kept = new Watched(() => Blocks(keptBytes, blockBytes));
            Between(keptBytes - slackBytes, keptBytes + slackBytes, GC.GetTotalMemory(false) - before);
            Between(keptBytes - slackBytes, keptBytes + slackBytes, GC.GetTotalMemory(true) - before);
            kept.Drop();
            Between(-slackBytes, slackBytes, GC.GetTotalMemory(true) - before);
        }
    }

    static void Allocate30MBOfEveryKind()
    {
        MakeGarbage(10 * MB, 32);
        GC.Collect(0);
        MakeGarbage(10 * MB, 64 * KB);
        MakeGarbage(9 * MB, MB);
        for (int i = 0; i < KB; i++)
            GC.AllocateArray<byte>(KB - ArrayHeaderBytes, pinned: true);
    }

    [Alone(NotConcurrent)]
    public static void AThreadsAllocationsAreCountedToTheByte()
    {
        Allocate30MBOfEveryKind(); // the first call loads types
        long before = GC.GetAllocatedBytesForCurrentThread();
        Allocate30MBOfEveryKind();
        Equal(30 * MB, GC.GetAllocatedBytesForCurrentThread() - before);
    }

    [Alone(NotConcurrent)]
    public static void TotalAllocationsIncludeThreadsThatHaveEnded()
    {
        long before = GC.GetTotalAllocatedBytes(precise: true), ownBefore = GC.GetAllocatedBytesForCurrentThread();
        var threads = Enumerable.Range(0, 4).Select(_ => new Thread(Allocate30MBOfEveryKind)).ToArray();
        Array.ForEach(threads, thread => thread.Start());
        for (long last = 0, now; threads.Any(thread => !thread.Join(1)); last = now)
            AtLeast(last, now = GC.GetTotalAllocatedBytes());
        long ownBytes = GC.GetAllocatedBytesForCurrentThread() - ownBefore;
        long othersBytes = GC.GetTotalAllocatedBytes(precise: true) - before - ownBytes;
        Between(120 * MB - 100 * KB, 120 * MB + 100 * KB, othersBytes);
        Between(-100 * KB, 100 * KB, GC.GetTotalAllocatedBytes() - GC.GetTotalAllocatedBytes(precise: true));
    }
}

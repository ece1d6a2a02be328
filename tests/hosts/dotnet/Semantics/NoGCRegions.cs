namespace Semantics;

static class NoGCRegions
{
    static bool IsInRegion => GCSettings.LatencyMode == GCLatencyMode.NoGCRegion;

    static void EndThrows(string reason, [CallerLineNumber] int line = 0)
    {
        That(!IsInRegion, line: line);
        string message = Throws<InvalidOperationException>(GC.EndNoGCRegion, line).Message;
        // A silent failure: the stock collector does not say what ended the region.
        That(message.Contains(OnHarrow ? reason : "must be set"), $"'{reason}' is in: {message}", line);
    }

    [Alone]
    public static void ARegionCollectsOnceThenAllowsItsSizeInSmallAndInLargeObjects()
    {
        Equal(OnHarrow ? new(1, 0, 0) : new(1, 1, 1), Counts.During(() => That(GC.TryStartNoGCRegion(16 * MB))));
        That(IsInRegion);
        Equal(default, Counts.During(() =>
        {
            MakeGarbage(15 * MB);
            MakeGarbage(15 * MB, MB);
        }));
        GC.EndNoGCRegion();
        Equal(GCLatencyMode.Interactive, GCSettings.LatencyMode);
        EndThrows("must be set");
    }

    [Alone]
    public static void ARegionCanBeDividedBetweenSmallAndLargeObjects()
    {
        MakeGarbage(200 * KB);
        That(GC.TryStartNoGCRegion(60 * MB, lohSize: 40 * MB, disallowFullBlockingGC: true));
        Equal(default, Counts.During(() =>
        {
            MakeGarbage(19 * MB);
            MakeGarbage(39 * MB, MB);
        }));
        GC.EndNoGCRegion();
    }

    [Alone]
    public static void AnOverrunEndsTheRegionUnannounced()
    {
        That(GC.TryStartNoGCRegion(MB));
        long bytes = 0;
        for (int collections = GC.CollectionCount(0); GC.CollectionCount(0) == collections; bytes += KB)
            Block(KB);
        if (OnHarrow || !InServerMode) // the stock server mode now and then collects before the promise is used up
            Between(MB, (2 + Environment.ProcessorCount) * MB, bytes);
        EndThrows("exceeds");
    }

    [Alone]
    public static void CollectingEndsTheRegion()
    {
        That(GC.TryStartNoGCRegion(MB));
        GC.Collect();
        EndThrows("induced");
    }

    [Alone]
    public static void ANestedStartThrowsAndEndsTheRegion()
    {
        That(GC.TryStartNoGCRegion(MB));
        Throws<InvalidOperationException>(() => GC.TryStartNoGCRegion(MB));
        EndThrows("must be set");
    }

    [Alone]
    public static void TheLatencyModeCannotChangeInARegionAndReturnsAfterIt()
    {
        GCSettings.LatencyMode = GCLatencyMode.Batch;
        That(GC.TryStartNoGCRegion(MB));
        Throws<InvalidOperationException>(() => GCSettings.LatencyMode = GCLatencyMode.Interactive);
        GC.EndNoGCRegion();
        Equal(GCLatencyMode.Batch, GCSettings.LatencyMode);
    }

    [Alone]
    public static void ARegionMayBeHugeButNotEmpty()
    {
        Throws<ArgumentOutOfRangeException>(() => GC.TryStartNoGCRegion(0));
        That(GC.TryStartNoGCRegion(300 * MB));
        GC.EndNoGCRegion();
    }

    [Alone(Limit64MB)]
    public static void ARegionOverTheLimitIsDeclined()
    {
        That(!GC.TryStartNoGCRegion(300 * MB));
        EndThrows("must be set");
    }

    /// <summary>Half of the callback's size is for small objects and half for large, as the region's is.</summary>
    static void CallbackComesAtItsMark(int blockBytes, bool disallowFullBlockingGC)
    {
        using var called = new SemaphoreSlim(0);
        MakeGarbage(30 * MB, blockBytes); // what came before the region must not count
        That(GC.TryStartNoGCRegion(32 * MB, disallowFullBlockingGC));
        GC.RegisterNoGCRegionCallback(18 * MB, () => called.Release());
        var garbage = Watched.Small().Drop();
        MakeGarbage(7 * MB, blockBytes);
        That(!called.Wait(Moment));
        MakeGarbage(8 * MB, blockBytes);
        That(called.Wait(Patience));
        MakeGarbage(15 * MB, blockBytes);
        That(garbage.IsAlive); // CollectionCount will not do: the stock collector counts the callback as a collection
        GC.EndNoGCRegion();
        CollectAndFinalize();
        Equal(0, called.CurrentCount);
    }

    [Alone]
    public static void SmallObjectsBringTheCallbackAndTheRegionGoesOn() => CallbackComesAtItsMark(KB, false);

    [Alone]
    public static void LargeObjectsBringTheCallbackToo() => CallbackComesAtItsMark(MB, false);

    [Alone]
    public static void TheCallbackCountsFromTheStartOfTheRegion() => CallbackComesAtItsMark(MB, true);

    [Alone]
    public static void ACallbackNeedsARegionWithRoomAndEndsWithIt()
    {
        int calls = 0;
        void Register(long bytes) => GC.RegisterNoGCRegionCallback(bytes, () => calls++);
        Throws<InvalidOperationException>(() => Register(MB));
        That(GC.TryStartNoGCRegion(16 * MB));
        Throws<InvalidOperationException>(() => Register(40 * MB));
        Register(20 * MB);
        Throws<InvalidOperationException>(() => Register(4 * MB));
        GC.EndNoGCRegion();
        MakeGarbage(20 * MB);
        CollectAndFinalize();
        Equal(0, calls);
    }
}

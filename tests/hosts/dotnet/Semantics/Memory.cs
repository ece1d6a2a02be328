namespace Semantics;

// A pathology: with background collection on, the stock server mode sometimes crashes at its limit.
static class Memory
{
    [Alone(Limit64MB, OnStock = NotConcurrent)]
    public static void TheLimitThrowsAndTheHeapRecovers()
    {
        Equal(64 * MB, GC.GetGCMemoryInfo().TotalAvailableMemoryBytes);
        int fullCollections = GC.CollectionCount(2);
        var small = FillUntilOutOfMemory(KB);
        Between(40 * MB, 64 * MB, small.KeptBytes);
        That(GC.CollectionCount(2) > fullCollections);
        That(!small.Message.Any(char.IsDigit)); // the text is the runtime's, and names neither limit nor size
        // A pathology: the stock collector sometimes fails here, unless it is made to give up the freed regions.
        if (!OnHarrow)
            GC.Collect(2, GCCollectionMode.Aggressive, blocking: true, compacting: true);
        Block(20 * MB);
        // A pathology: the stock collector gives up far under the limit.
        Between(OnHarrow ? 50 * MB : 20 * MB, 64 * MB, FillUntilOutOfMemory(MB).KeptBytes);
    }

    [Alone(Limit64MB)] // here it crashes with background collection off
    public static void ARequestOverTheLimitThrows() => Throws<OutOfMemoryException>(() => Block(100 * MB));

    static void Refresh(string setting, ulong value)
    {
        AppContext.SetData(setting, value);
        GC.RefreshMemoryLimit();
    }

    static void LimitIs(long bytes, [CallerLineNumber] int line = 0)
    {
        Equal(bytes, GC.GetGCMemoryInfo().TotalAvailableMemoryBytes, line: line);
        Equal(bytes, GC.GetConfigurationVariables()["GCHeapHardLimit"], line: line);
    }

    [Alone(Limit64MB, OnStock = NotConcurrent)]
    public static void TheLimitCanBeRaised()
    {
        GC.RefreshMemoryLimit();
        LimitIs(64 * MB);
        Refresh("GCHeapHardLimit", 512 * MB);
        LimitIs(512 * MB);
        // A silent failure: the stock collector reports the new limit, but may lack the address space for it.
        if (OnHarrow)
            Between(400 * MB, 512 * MB, FillUntilOutOfMemory(200 * MB).KeptBytes);
    }

    [Alone(Limit64MB, OnStock = NotConcurrent)]
    public static void ALimitUnderWhatIsInUseIsRefused()
    {
        var kept = Blocks(20 * MB);
        // Harrow's least limit is 4 MB, so the first is refused whatever is in use.
        foreach (var bytes in new ulong[] { 2 * MB, 16 * MB })
            That(Throws<InvalidOperationException>(() => Refresh("GCHeapHardLimit", bytes)).Message.Contains("too low"));
        Equal(64 * MB, GC.GetGCMemoryInfo().TotalAvailableMemoryBytes);
        Block(10 * MB);
        GC.KeepAlive(kept);
    }

    [Alone(OnStock = NotConcurrent)]
    public static void ALimitCanBeSetLater()
    {
        Refresh("GCHeapHardLimit", 100 * MB);
        LimitIs(100 * MB);
        Between(50 * MB, 100 * MB, FillUntilOutOfMemory(MB).KeptBytes);
    }

    [Alone]
    public static void ALimitCanBeSetAsAPercentage()
    {
        Refresh("GCHeapHardLimitPercent", 20);
        long fifthBytes = GC.GetGCMemoryInfo().TotalAvailableMemoryBytes;
        Refresh("GCHeapHardLimitPercent", 40);
        Between(1.99, 2.01, (double)GC.GetGCMemoryInfo().TotalAvailableMemoryBytes / fifthBytes);
    }

    static void KeepAndDrop200MB()
    {
        var kept = new Watched(() => Blocks(200 * MB));
        GC.Collect();
        AtLeast(200 * MB, CommittedBytes);
        kept.Drop();
    }

    // How much a forced collection leaves committed is a heuristic.
    [Alone(NotConcurrent)]
    public static void AForcedCollectionFreesAndAnAggressiveOneReturnsMemory()
    {
        KeepAndDrop200MB();
        Compact();
        Between(0, MB, GC.GetTotalMemory(false));
        GC.Collect(2, GCCollectionMode.Aggressive, blocking: true, compacting: true);
        // Harrow commits in granules of 2 MB.
        Between(0, OnHarrow ? 10 * MB : 2 * MB, CommittedBytes);
        Between(0, 100 * MB, Environment.WorkingSet);
    }

    public static void AggressiveModeMustBeFullBlockingAndCompacting()
    {
        Throws<ArgumentException>(() => GC.Collect(1, GCCollectionMode.Aggressive, blocking: true, compacting: true));
        Throws<ArgumentException>(() => GC.Collect(2, GCCollectionMode.Aggressive, blocking: false, compacting: true));
        Throws<ArgumentException>(() => GC.Collect(2, GCCollectionMode.Aggressive, blocking: true, compacting: false));
    }

    [Alone]
    public static void MuchPressureCausesGen2CollectionsButIsNotHeapMemory()
    {
        Equal(default, Counts.During(() => GC.AddMemoryPressure(MB)));
        int fullCollections = GC.CollectionCount(2);
        for (int calls = 0; GC.CollectionCount(2) < fullCollections + 3; calls++)
        {
            That(calls < 5000);
            GC.AddMemoryPressure(10 * MB);
            Thread.Sleep(2);
        }
        Between(0, MB, GC.GetTotalMemory(false));
    }

    public static void PressureMustBePositiveButNeedNotBalance()
    {
        Throws<ArgumentOutOfRangeException>(() => GC.AddMemoryPressure(0));
        Equal(default, Counts.During(() => GC.RemoveMemoryPressure(10 * MB)));
    }
}

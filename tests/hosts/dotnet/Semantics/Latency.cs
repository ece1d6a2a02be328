namespace Semantics;

static class Latency
{
    public static void TheDefaultModeIsInteractive() => Equal(GCLatencyMode.Interactive, GCSettings.LatencyMode);

    [Alone(NotConcurrent)]
    public static void WithoutBackgroundCollectionTheModeIsBatch()
    {
        if (!HasBackgroundGen2)
            return; // and so Concurrent means nothing
        Equal(GCLatencyMode.Batch, GCSettings.LatencyMode);
        GCSettings.LatencyMode = GCLatencyMode.SustainedLowLatency;
        Equal(GCLatencyMode.Batch, GCSettings.LatencyMode);
    }

    [Alone]
    public static void LowLatencyHoldsOffGen2()
    {
        GCSettings.LatencyMode = GCLatencyMode.LowLatency;
        // A silent failure: the stock server mode ignores the request.
        bool isApplied = OnHarrow || !InServerMode;
        Equal(isApplied ? GCLatencyMode.LowLatency : GCLatencyMode.Interactive, GCSettings.LatencyMode);
        Equal(isApplied, Counts.During(() => MakeGarbage(100 * MB, MB)).Gen2 == 0);
        Equal(1, Counts.During(GC.Collect).Gen2);
    }

    /// <summary>Allocates until a gen2 collection has come of it and ended.</summary>
    static GCMemoryInfo NextGen2In(GCLatencyMode mode)
    {
        GCSettings.LatencyMode = GCLatencyMode.Batch; // so that no earlier cycle is under way
        var kept = Blocks(20 * MB);
        GC.Collect();
        GC.Collect();
        long index = GC.GetGCMemoryInfo().Index;
        GCSettings.LatencyMode = mode;
        Equal(mode, GCSettings.LatencyMode);
        for (int collections = GC.CollectionCount(2); GC.CollectionCount(2) == collections;)
            Block(MB);
        var blocking = GC.GetGCMemoryInfo(GCKind.FullBlocking);
        if (blocking.Index > index)
            return blocking;
        // The stock collector shows the index before it has written the rest.
        That(SpinWait.SpinUntil(() => GC.GetGCMemoryInfo(GCKind.Background).Concurrent, Patience));
        GC.KeepAlive(kept);
        return GC.GetGCMemoryInfo(GCKind.Background);
    }

    // A heuristic: on a busy machine the stock collector now and then blocks in this mode. Harrow gets one try.
    internal static GCMemoryInfo SustainedGen2()
    {
        var info = NextGen2In(GCLatencyMode.SustainedLowLatency);
        for (int tries = 1; !OnHarrow && !info.Concurrent && tries < 10; tries++)
            info = NextGen2In(GCLatencyMode.SustainedLowLatency);
        return info;
    }

    [Alone]
    public static void SustainedLowLatencyCollectsGen2InTheBackground() =>
        Equal(HasBackgroundGen2, SustainedGen2().Concurrent);

    [Alone]
    public static void BatchCollectsGen2WithTheProgramStopped() => That(!NextGen2In(GCLatencyMode.Batch).Concurrent);
}

static class Notifications
{
    [Alone]
    public static void AWaitTellsTheStateOfTheRegistration()
    {
        Equal(GCNotificationStatus.NotApplicable, GC.WaitForFullGCApproach(0));
        Equal(GCNotificationStatus.NotApplicable, GC.WaitForFullGCComplete(0));
        Throws<ArgumentOutOfRangeException>(() => GC.RegisterForFullGCNotification(0, 10));
        Throws<ArgumentOutOfRangeException>(() => GC.RegisterForFullGCNotification(10, 100));
        GC.RegisterForFullGCNotification(1, 1);
        Equal(GCNotificationStatus.Timeout, GC.WaitForFullGCApproach(10));
        Equal(GCNotificationStatus.Timeout, GC.WaitForFullGCComplete(10));

        // Nothing shows that the other thread has begun to wait, so one that came too late tries again.
        GCNotificationStatus status;
        do
        {
            GC.RegisterForFullGCNotification(1, 1);
            var waiter = Task.Run(() => GC.WaitForFullGCApproach(Patience));
            Thread.Sleep(Moment);
            GC.CancelFullGCNotification();
            status = waiter.Result;
        } while (status == GCNotificationStatus.NotApplicable);
        Equal(GCNotificationStatus.Canceled, status);
    }

    /// <summary>How many of five gen2 collections were announced beforehand.</summary>
    static int Announced()
    {
        var kept = Blocks(20 * MB);
        GC.Collect();
        GC.RegisterForFullGCNotification(50, 50);
        int announced = 0;
        for (int round = 0; round < 5; round++)
        {
            bool hasApproached = false;
            for (int collections = GC.CollectionCount(2); GC.CollectionCount(2) == collections; Block(LargeBytes))
                hasApproached |= GC.WaitForFullGCApproach(0) == GCNotificationStatus.Succeeded;
            if (!hasApproached)
                continue;
            announced++;
            Equal(GCNotificationStatus.Succeeded, GC.WaitForFullGCComplete(Patience));
        }
        GC.KeepAlive(kept);
        return announced;
    }

    [Alone(NotConcurrent)]
    public static void EachBlockingGen2IsAnnouncedAndCompleted() => Equal(5, Announced());

    // A silent failure: the stock collector announces no background collection.
    [Alone]
    public static void SoIsEachBackgroundGen2()
    {
        GCSettings.LatencyMode = GCLatencyMode.SustainedLowLatency;
        Equal(OnHarrow, Announced() == 5);
    }
}

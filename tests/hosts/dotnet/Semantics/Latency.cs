namespace Semantics;

static class Latency
{
    public static void TheDefaultModeIsInteractive() => Equal(GCLatencyMode.Interactive, GCSettings.LatencyMode);

    [Alone(NotConcurrent)]
    public static void WithoutBackgroundCollectionTheModeIsBatch()
    {
        if (OnHarrow && InServerMode)
            return; // there Concurrent leaves the latency mode alone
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
    internal static GCMemoryInfo NextGen2In(GCLatencyMode mode)
    {
        GCSettings.LatencyMode = GCLatencyMode.Batch; // so that no background collection comes earlier
        var kept = Blocks(20 * MB);
        GC.Collect();
        GC.Collect();
        long index = GC.GetGCMemoryInfo().Index;
        GCSettings.LatencyMode = mode;
        Equal(mode, GCSettings.LatencyMode);
        for (int collections = GC.CollectionCount(2); GC.CollectionCount(2) == collections;)
            Block(MB);
        // A background collection counts from its start.
        while (GC.GetGCMemoryInfo(GCKind.FullBlocking).Index <= index && GC.GetGCMemoryInfo(GCKind.Background).Index <= index)
            Thread.Sleep(1);
        var blocking = GC.GetGCMemoryInfo(GCKind.FullBlocking);
        if (blocking.Index > index)
            return blocking;
        GC.Collect(); // so that no cycle is under way, and the figures stand still
        GC.KeepAlive(kept);
        return GC.GetGCMemoryInfo(GCKind.Background);
    }

    [Alone]
    public static void SustainedLowLatencyCollectsGen2InTheBackground()
    {
        var info = NextGen2In(GCLatencyMode.SustainedLowLatency);
        Equal(2, info.Generation);
        if (OnHarrow) // a heuristic: on a busy machine the stock collector now and then blocks in this mode
            That(info.Concurrent);
    }

    // The runtime makes this call with no frame from which the caller's stack could be walked.
    [Alone]
    public static void SettingTheModeDuringACollectionKeepsTheCallersLocals()
    {
        var collector = new Thread(() =>
        {
            for (int i = 0; i < 200; i++)
                GC.Collect(0);
        });
        collector.Start();
        for (int i = 0; collector.IsAlive; i++)
        {
            var mode = i % 2 == 0 ? GCLatencyMode.Batch : GCLatencyMode.Interactive;
            var local = new Link();
            var weak = GCHandle.Alloc(local, GCHandleType.Weak);
            GCSettings.LatencyMode = mode;
            That(weak.Target == local);
            Equal(mode, GCSettings.LatencyMode);
            weak.Free();
        }
    }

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

        // Only a wait that has begun is canceled, and only the kernel can tell that it has.
        var status = GCNotificationStatus.Failed;
        string waiterFolder = null;
        var waiter = new Thread(() =>
        {
            Volatile.Write(ref waiterFolder, Directory.ResolveLinkTarget("/proc/thread-self", false).FullName);
            status = GC.WaitForFullGCApproach((int)Patience.TotalMilliseconds);
        });
        waiter.Start();
        while (Volatile.Read(ref waiterFolder) == null || !File.ReadAllText($"{waiterFolder}/stat").Contains(") S "))
            Thread.Sleep(10);
        GC.CancelFullGCNotification();
        waiter.Join();
        Equal(GCNotificationStatus.Canceled, status);
    }

    /// <summary>How many of the next gen2 collections were announced beforehand.</summary>
    internal static int AnnouncedOf(int rounds)
    {
        var kept = Blocks(20 * MB);
        GC.Collect();
        GC.RegisterForFullGCNotification(50, 50);
        int announced = 0;
        for (int round = 0; round < rounds; round++)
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

    // A silent failure: the stock collector announces no background collection. Limits.cs has that case.
    [Alone(NotConcurrent)]
    public static void EachBlockingGen2IsAnnouncedAndCompleted() => Equal(5, AnnouncedOf(5));
}

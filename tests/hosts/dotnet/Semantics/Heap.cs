// Ways to fill, collect and look at the heap. What handles an object is not inlined, so that no reference to it
// lingers in a case's frame.
static class Heap
{
    public const int KB = 1 << 10, MB = 1 << 20;
    public const int ArrayHeaderBytes = 24, LargeBytes = 100_000;

    public const string Limit64MB = "DOTNET_GCHeapHardLimit=4000000";
    public const string NotConcurrent = "DOTNET_gcConcurrent=0";

    public static readonly bool OnHarrow = GC.GetConfigurationVariables().ContainsKey("HarrowVersion");
    public static readonly bool InServerMode = (bool)GC.GetConfigurationVariables()["ServerGC"];

    /// <summary>As of the latest collection.</summary>
    public static long CommittedBytes => GC.GetGCMemoryInfo().TotalCommittedBytes;

    public static void Compact() => GC.Collect(2, GCCollectionMode.Forced, blocking: true, compacting: true);

    public static void CompactLargeObjectsToo()
    {
        GCSettings.LargeObjectHeapCompactionMode = GCLargeObjectHeapCompactionMode.CompactOnce;
        Compact();
    }

    public static void CollectAndFinalize()
    {
        GC.Collect();
        GC.WaitForPendingFinalizers();
    }

    public static nint AddressOf(object target) => Unsafe.As<object, nint>(ref target);

    /// <summary>An array that takes up exactly so much of the heap.</summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static byte[] Block(int bytes) => new byte[bytes - ArrayHeaderBytes];

    public static void MakeGarbage(long totalBytes, int blockBytes = KB)
    {
        for (long made = 0; made < totalBytes; made += blockBytes)
            Block(blockBytes);
    }

    public static object[] Blocks(int totalBytes, int blockBytes = KB)
    {
        var blocks = new object[totalBytes / blockBytes];
        for (int i = 0; i < blocks.Length; i++)
            blocks[i] = Block(blockBytes);
        return blocks;
    }

    /// <summary>Keeps blocks until OutOfMemoryException, then drops them.</summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static (long KeptBytes, string Message) FillUntilOutOfMemory(int blockBytes)
    {
        object[] newest = null;
        long keptBytes = 0;
        try
        {
            for (; ; keptBytes += blockBytes)
            {
                var block = new object[(blockBytes - ArrayHeaderBytes) / IntPtr.Size];
                block[0] = newest;
                newest = block;
            }
        }
        catch (OutOfMemoryException exception)
        {
            newest = null;
            return (keptBytes, exception.Message);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void InOwnFrame(Action action) => action();
}

/// <summary>CollectionCount of each generation.</summary>
readonly record struct Counts(int Gen0, int Gen1, int Gen2)
{
    public static Counts Now => new(GC.CollectionCount(0), GC.CollectionCount(1), GC.CollectionCount(2));

    public static Counts During(Action action)
    {
        var before = Now;
        action();
        var after = Now;
        return new(after.Gen0 - before.Gen0, after.Gen1 - before.Gen1, after.Gen2 - before.Gen2);
    }
}

sealed class Link(object next = null)
{
    public object Next = next;
}

/// <summary>An object under observation, which is rooted until Drop.</summary>
sealed class Watched
{
    readonly WeakReference shortWeak, longWeak;
    object root;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public Watched(Func<object> make)
    {
        root = make();
        shortWeak = new(root);
        longWeak = new(root, trackResurrection: true);
    }

    public static Watched Small() => new(() => new Link());

    public object Target => longWeak.Target;
    public bool IsAlive => shortWeak.IsAlive;
    public bool IsFreed => !longWeak.IsAlive;
    public int Generation => Read(GC.GetGeneration);
    public nint Address => Read(AddressOf);

    [MethodImpl(MethodImplOptions.NoInlining)]
    public T Read<T>(Func<object, T> read) => read(Target);

    public Watched Drop()
    {
        root = null;
        return this;
    }

    public Watched PromoteTo(int generation)
    {
        for (int collected = 0; collected < generation; collected++)
            GC.Collect(collected);
        Equal(generation, Generation);
        return this;
    }

    /// <summary>Checks that collections of younger generations leave it, and that this one frees it.</summary>
    public void IsFreedOnlyBy(int generation, [CallerLineNumber] int line = 0)
    {
        for (int collected = 0; collected <= generation; collected++)
        {
            GC.Collect(collected);
            Equal(collected == generation, IsFreed, $"freed by Collect({collected})", line);
        }
    }
}

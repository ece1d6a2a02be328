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
        while (Environment.WorkingSet >= 150 * MB && clock.Elapsed < Patience)
            Thread.Sleep(250);
        Console.WriteLine($"{Environment.WorkingSet / MB} MB resident after {clock.Elapsed.TotalSeconds:F1} s idle");
        Between(50 * MB, 150 * MB, Environment.WorkingSet);
        That(kept.All(block => block is byte[] { Length: KB - ArrayHeaderBytes }));
    }

    public static void ALongChainOfDependentHandlesResolves() =>
        Semantics.DependentHandles.ChainLastsAsLongAsItsFirstKey(100_000, lastLinkFirst: true);

    [Alone]
    public static void ScatteredPinsHoldLittleMemory()
    {
        long peakBytes = 0;
        for (int i = 0; i < 500; i++)
        {
            GCHandle.Alloc(Block(KB), GCHandleType.Pinned);
            MakeGarbage(4 * MB);
            peakBytes = Math.Max(peakBytes, CommittedBytes);
        }
        Console.WriteLine($"500 pins: at most {peakBytes / MB} MB committed");
        Between(1, 64 * MB, peakBytes);
    }
}

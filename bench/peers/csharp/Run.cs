// What a workload is written with: its threads, its results, and the arithmetic of bench/workloads/arithmetic.h.
// Any thread may report; the main thread reads the results once the workers are joined.
global using System.Runtime.CompilerServices;
global using static Arithmetic;

sealed class Run(int threads, bool isSmall)
{
    readonly Lock gate = new();

    public int Threads => threads;
    public ulong Checksum { get; private set; }
    public long Allocations { get; private set; }
    public TimeSpan LongestBatch { get; private set; }
    public List<double> FullCollectionMs { get; } = [];

    public int Sized(int small, int std) => isSmall ? small : std;

    public void Report(ulong checksum, long allocations, TimeSpan longestBatch = default)
    {
        lock (gate)
        {
            Checksum += checksum;
            Allocations += allocations;
            if (longestBatch > LongestBatch)
                LongestBatch = longestBatch;
        }
    }

    public void ForkAndJoin(Action<Run, int> work)
    {
        Thread[] team = [.. Enumerable.Range(0, threads).Select(index => new Thread(() => work(this, index)))];
        Array.ForEach(team, thread => thread.Start());
        Array.ForEach(team, thread => thread.Join());
    }
}

static class Arithmetic
{
    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    public static ulong NextRandom(ref ulong state)
    {
        ulong bits = state += 0x9E3779B97F4A7C15;
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
        return bits ^ bits >> 31;
    }

    public static ulong Seed(int workerIndex) => (ulong)workerIndex + 1;
    public static int LowHalfBelow(ulong random, int bound) => (int)((uint)random * (ulong)bound >> 32);
    public static int HighHalfBelow(ulong random, int bound) => (int)((random >> 32) * (ulong)bound >> 32);
    public static ulong Mix(ulong checksum, ulong value) => checksum * 31 + value;
    public static long NodesInTree(int depth) => (2L << depth) - 1;
}

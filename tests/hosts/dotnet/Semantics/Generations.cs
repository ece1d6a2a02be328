namespace Semantics;

static class Generations
{
    static string AgesAfter(params int[] collections)
    {
        var watched = Watched.Small();
        Equal(0, watched.Generation);
        return string.Join(' ', collections.Select(generation =>
        {
            GC.Collect(generation);
            return watched.Generation;
        }));
    }

    public static void FullCollectionsPromoteOneStepEach() => Equal("1 2 2", AgesAfter(2, 2, 2));

    public static void AnObjectAgesOnlyWhenItsGenerationIsCollected() => Equal("1 1 2 2", AgesAfter(0, 0, 1, 1));

    public static void AGen1CollectionDoesNotSkipAGeneration() => Equal("1", AgesAfter(1));

    public static void ACollectionCountsForYoungerGenerationsToo()
    {
        Equal(new(1, 0, 0), Counts.During(() => GC.Collect(0)));
        Equal(new(1, 1, 0), Counts.During(() => GC.Collect(1)));
        Equal(new(1, 1, 1), Counts.During(() => GC.Collect(2)));
        Equal(new(1, 1, 1), Counts.During(() => GC.Collect(7)));
    }

    public static void GenerationsOutOfRangeThrowOrCountNothing()
    {
        Throws<ArgumentOutOfRangeException>(() => GC.Collect(-1));
        Throws<ArgumentOutOfRangeException>(() => GC.CollectionCount(-1));
        Equal(0, GC.CollectionCount(3));
    }

    public static void ALiteralIsInNoGeneration()
    {
        Equal(2, GC.MaxGeneration);
        Equal(int.MaxValue, GC.GetGeneration("a literal"));
    }

    public static void AWeakReferenceTellsItsTargetsGeneration()
    {
        var watched = Watched.Small().PromoteTo(1);
        Equal(1, watched.Read(target => GC.GetGeneration(new WeakReference(target))));
    }

    public static void ADeadObjectWaitsForItsGeneration()
    {
        for (int generation = 0; generation <= 2; generation++)
            Watched.Small().PromoteTo(generation).Drop().IsFreedOnlyBy(generation);
    }

    static Watched HeldOnlyBy(Watched holder) =>
        new Watched(() => ((Link)holder.Target).Next = new Link("intact")).Drop();

    public static void AnOldObjectKeepsAYoungOne()
    {
        var holder = Watched.Small().PromoteTo(2);
        var young = HeldOnlyBy(holder);
        GC.Collect(0);
        Equal(1, young.Generation);
        Equal(young.Target, ((Link)holder.Target).Next);
        Equal("intact", ((Link)young.Target).Next);
        GC.KeepAlive(holder);
    }

    public static void ADeadOldObjectKeepsAYoungOneUntilGen2()
    {
        var young = HeldOnlyBy(Watched.Small().PromoteTo(2).Drop()).PromoteTo(2);
        GC.Collect();
        That(young.IsFreed);
    }

    public static void LargeObjectsStartAt85000BytesUnrounded()
    {
        Equal(0, GC.GetGeneration(Block(84_999)));
        Equal(2, GC.GetGeneration(Block(85_000)));
    }

    public static void ADeadLargeObjectWaitsForGen2() => new Watched(() => Block(LargeBytes)).Drop().IsFreedOnlyBy(2);

    [Alone(NotConcurrent)]
    public static void LargeGarbageCausesOnlyGen2Collections()
    {
        var counts = Counts.During(() => MakeGarbage(100 * MB, LargeBytes));
        AtLeast(1, counts.Gen2);
        Equal(counts.Gen2, counts.Gen0);
    }

    public static void OptimizedModeSkipsACollectionThatIsNotDue()
    {
        foreach (int generation in new[] { 0, 1, 2 })
            Equal(default, Counts.During(() => GC.Collect(generation, GCCollectionMode.Optimized)));
    }

    [Alone]
    public static void ATinyHeapIsNotWorthABackgroundCollection()
    {
        Equal(new(1, 1, 1), Counts.During(() => GC.Collect(2, GCCollectionMode.Forced, blocking: false)));
        That(!GC.GetGCMemoryInfo().Concurrent);
    }
}

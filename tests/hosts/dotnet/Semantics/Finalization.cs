using System.Runtime.ConstrainedExecution;

namespace Semantics;

static class Finalization
{
    public static void AFinalizerRunsOnceElsewhereAndItsObjectAges()
    {
        var threads = new List<int>();
        using var hasRun = new ManualResetEventSlim();
        var watched = Finalizable.Dead(_ =>
        {
            threads.Add(Environment.CurrentManagedThreadId);
            hasRun.Set();
        });
        GC.Collect(0);
        That(hasRun.Wait(Patience)); // the runtime's own wait is sure to cover only what gen2 collections found
        GC.WaitForPendingFinalizers();
        Equal(1, watched.Generation);
        watched.IsFreedOnlyBy(1);
        GC.WaitForPendingFinalizers();
        That(threads.Single() != Environment.CurrentManagedThreadId);
    }

    public static void AReferentLastsThroughFinalizationButShortWeakReferencesDoNot()
    {
        object seen = null;
        var referent = new Watched(() => new Link("intact"));
        var owner = new Watched(() => new Finalizable(self => seen = self.Referent.Next, (Link)referent.Target)).Drop();
        referent.Drop();
        CollectAndFinalize();
        Equal("intact", seen);
        That(!owner.IsAlive && !referent.IsAlive);
        That(!owner.IsFreed && !referent.IsFreed);
        GC.Collect();
        That(owner.IsFreed && referent.IsFreed);
    }

    static readonly Action<object> Suppress = GC.SuppressFinalize, ReRegister = GC.ReRegisterForFinalize;

    /// <summary>All runs follow the first collection, which frees the object if there are none.</summary>
    static int RunsAfter(params Action<object>[] calls)
    {
        int runs = 0;
        var watched = new Watched(() => new Finalizable(_ => runs++));
        InOwnFrame(() => Array.ForEach(calls, call => call(watched.Target)));
        watched.Drop();
        CollectAndFinalize();
        int firstRuns = runs;
        Equal(runs == 0, watched.IsFreed);
        CollectAndFinalize();
        That(watched.IsFreed);
        Equal(firstRuns, runs);
        return runs;
    }

    public static void ASuppressedFinalizerDoesNotRun() => Equal(0, RunsAfter(Suppress));

    public static void ReRegisteringUndoesSuppression() => Equal(1, RunsAfter(Suppress, ReRegister));

    public static void RegistrationsAddUp()
    {
        Equal(2, RunsAfter(ReRegister));
        Equal(3, RunsAfter(ReRegister, ReRegister));
    }

    public static void SuppressionsDoNotAddUp()
    {
        Equal(1, RunsAfter(ReRegister, Suppress));
        Equal(1, RunsAfter(ReRegister, Suppress, Suppress));
    }

    public static void AFinalizerThatReRegistersRunsAfterALaterCollection()
    {
        int runs = 0;
        Finalizable.Dead(self =>
        {
            if (++runs == 1)
                GC.ReRegisterForFinalize(self);
        });
        foreach (int expected in new[] { 1, 2, 2 })
        {
            CollectAndFinalize();
            Equal(expected, runs);
        }
    }

    public static void AResurrectedObjectIsUsableAndIsNotFinalizedAgain()
    {
        var resurrected = new List<Finalizable>();
        var watched = new Watched(() => new Finalizable(resurrected.Add, new Link("intact"))).Drop();
        CollectAndFinalize();
        Compact();
        InOwnFrame(() => Equal("intact", resurrected.Single().Referent.Next));
        That(!watched.IsAlive && !watched.IsFreed);
        resurrected.Clear();
        CollectAndFinalize();
        That(watched.IsFreed);
        Equal(0, resurrected.Count);
    }

    sealed class Critical(Action finalize) : CriticalFinalizerObject
    {
        ~Critical() => finalize();
    }

    public static void CriticalFinalizersRunLast()
    {
        string order = "";
        for (int i = 0; i < 4; i++)
        {
            new Watched(() => new Critical(() => order += "C")).Drop();
            Finalizable.Dead(_ => order += "n");
        }
        CollectAndFinalize();
        Equal("nnnnCCCC", order);
    }

    [Alone]
    public static void ABlockedFinalizerHoldsUpOthersButNotCollections()
    {
        using var release = new ManualResetEventSlim();
        Finalizable.BlockTheThread(release.Wait);
        int runs = 0;
        var waiting = Enumerable.Range(0, 1000).Select(_ => new Watched(() => new Finalizable(_ => runs++))).ToArray();
        Array.ForEach(waiting, watched => watched.Drop());
        GC.Collect();
        AtLeast(1000, GC.GetGCMemoryInfo().FinalizationPendingCount);
        GC.Collect();
        // A silent failure: the stock collector counts only those that the latest collection found.
        long pending = GC.GetGCMemoryInfo().FinalizationPendingCount;
        That(OnHarrow ? pending >= 1000 : pending == 0);

        var waiter = Task.Run(GC.WaitForPendingFinalizers);
        That(!waiter.Wait(Moment));
        Equal(0, runs);
        That(!waiting.Any(watched => watched.IsFreed));
        release.Set();
        That(waiter.Wait(Patience));
        Equal(1000, runs);
    }
}

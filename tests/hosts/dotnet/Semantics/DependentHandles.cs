namespace Semantics;

static class DependentHandles
{
    static DependentHandle Tie(Watched key, Watched value) =>
        key.Read(target => new DependentHandle(target, value.Target));

    [MethodImpl(MethodImplOptions.NoInlining)]
    static bool IsCleared(DependentHandle handle) => handle.TargetAndDependent is (null, null);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static bool IsWhole(DependentHandle[] chain, Watched first) =>
        chain[0].Target == first.Target &&
        chain.All(handle => handle.Dependent is Link) &&
        chain.Zip(chain.Skip(1)).All(pair => pair.First.Dependent == pair.Second.Target);

    internal static void ChainLastsAsLongAsItsFirstKey(int length, bool lastLinkFirst)
    {
        var chain = new DependentHandle[length];
        var first = new Watched(() =>
        {
            var keys = Enumerable.Range(0, length + 1).Select(_ => new Link()).ToArray();
            foreach (int i in lastLinkFirst ? Enumerable.Range(0, length).Reverse() : Enumerable.Range(0, length))
                chain[i] = new(keys[i], keys[i + 1]);
            var firstKey = keys[0];
            Array.Clear(keys); // the array may be old by now, and would outlive young collections
            return firstKey;
        });
        for (int generation = 0; generation <= 2; generation++)
        {
            GC.Collect(generation);
            That(IsWhole(chain, first));
        }
        first.Drop();
        GC.Collect();
        That(chain.All(IsCleared));
        Array.ForEach(chain, handle => handle.Dispose());
    }

    public static void AChainLastsAsLongAsItsFirstKey() => ChainLastsAsLongAsItsFirstKey(1000, lastLinkFirst: false);

    // A pathology keeps this one short: the stock collector takes quadratic time. Limits.cs has a long one.
    public static void SoDoesAChainMadeLastLinkFirst() => ChainLastsAsLongAsItsFirstKey(100, lastLinkFirst: true);

    public static void AValueDoesNotKeepItsOwnKey()
    {
        var key = Watched.Small();
        var value = new Watched(() => new Link(key.Target));
        using var handle = Tie(key, value);
        value.Drop();
        key.Drop().IsFreedOnlyBy(0);
        That(value.IsFreed);
    }

    public static void ADeadKeyClearsBothFields()
    {
        Watched key = Watched.Small(), value = Watched.Small();
        using var handle = Tie(key, value);
        key.Drop();
        GC.Collect();
        That(IsCleared(handle));
        That(value.IsAlive);
    }

    public static void AFinalizableKeyKeepsItsValueThroughFinalization()
    {
        Watched key = new(() => new Finalizable(_ => { })), value = Watched.Small();
        using var handle = Tie(key, value);
        key.Drop();
        value.Drop();
        CollectAndFinalize();
        That(!IsCleared(handle) && !key.IsFreed && !value.IsFreed);
        GC.Collect();
        That(IsCleared(handle) && value.IsFreed);
    }

    public static void ADeadOldKeyKeepsAYoungValueUntilGen2()
    {
        Watched key = Watched.Small().PromoteTo(2), value = Watched.Small();
        using var handle = Tie(key, value);
        key.Drop();
        value.Drop().IsFreedOnlyBy(2);
    }
}

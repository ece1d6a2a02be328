// Handles, weak tables and finalizers: the live must stay, and the dead must go.
using System.Collections.Concurrent;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

sealed class Handles(Store store) : Exercise(store)
{
    readonly (GCHandle Handle, long Id)[] handles = new (GCHandle, long)[600];

    public override int Rarity => 2;

    public override void Step()
    {
        int i = random.Next(handles.Length);
        var type = (GCHandleType)(i % 3); // both weak types, and the strong one
        ref var entry = ref handles[i];
        if (!entry.Handle.IsAllocated)
            entry.Handle = GCHandle.Alloc(null, type);

        // A weak target may have been unreachable until now, and the marker may have passed the store.
        if (entry.Handle.Target is Cell cell)
            store.Trade(new Slot { Cell = cell, Id = entry.Id });
        else
            Check.That(type != GCHandleType.Normal || entry.Id == 0, "a strong handle keeps its target");
        Slot slot = store.Take();
        entry.Handle.Target = slot.Cell;
        entry.Id = slot.Id;
    }
}

sealed class WeakTables(Store store) : Exercise(store)
{
    const int ChainLength = 4;

    sealed record Link(object Key, Slot Slot);

    readonly ConditionalWeakTable<object, Link> table = [];
    readonly object[] heads = new object[200];

    public override int Rarity => 10;

    /// Each link is the key of the next, and refers back to its own key.
    public override void Step()
    {
        ref object head = ref Any(heads);
        for (var (key, i) = (head, 0); head != null && i < ChainLength; i++)
        {
            Check.That(table.TryGetValue(key, out Link link) && link.Key == key, "a live key keeps its value");
            store.Trade(link.Slot);
            key = link;
        }
        head = new object();
        for (var (key, i) = (head, 0); i < ChainLength; i++)
            key = table.GetValue(key, owner => new Link(owner, store.Take()));
    }

    public override void Finish()
    {
        Array.Clear(heads);
        Mortals.Expect(table.Select(entry => entry.Value));
        Mortals.Keep(table);
    }
}

sealed class Finalizers(Store store) : Exercise(store)
{
    static readonly ConcurrentQueue<Finalizable> resurrected = new();
    static long pending;

    readonly Finalizable[] kept = new Finalizable[200];

    sealed class Finalizable(Slot slot, int lives)
    {
        public bool IsHeld = true;
        public readonly Slot Slot = slot;

        ~Finalizable()
        {
            Check.That(!IsHeld && lives > 0, "a finalizer runs once for each death, and not before");
            Slot.Verify();
            if (--lives > 0)
                resurrected.Enqueue(this);
            else
                Interlocked.Decrement(ref pending);
        }
    }

    public static bool AllHaveRun()
    {
        while (Revive()) { }
        return Interlocked.Read(ref pending) == 0;
    }

    static bool Revive()
    {
        if (!resurrected.TryDequeue(out Finalizable revived))
            return false;
        revived.Slot.Verify();
        GC.ReRegisterForFinalize(revived);
        return true;
    }

    public override int Rarity => 6;

    public override void Step()
    {
        ref Finalizable entry = ref Any(kept);
        if (entry != null && random.Next(4) == 0)
        {
            GC.SuppressFinalize(entry);
            Interlocked.Decrement(ref pending);
        }
        else
        {
            entry?.IsHeld = false;
        }
        entry = new Finalizable(new Slot(new Cell(random, mayBeResurrected: true)), random.Next(1, 3));
        Interlocked.Increment(ref pending);
        Revive();
    }

    public override void Finish() => Array.ForEach(kept, entry => entry?.IsHeld = false);
}

/// What must be dead by the end of the run.
static class Mortals
{
    static readonly ConcurrentQueue<WeakReference> expected = new();
    static readonly ConcurrentQueue<object> kept = new();

    public static void Expect(params IEnumerable<object> mortals)
    {
        foreach (object mortal in mortals)
            expected.Enqueue(new WeakReference(mortal, trackResurrection: true));
    }

    public static void Keep(object survivor) => kept.Enqueue(survivor);

    public static bool AllAreDead() => !expected.Any(mortal => mortal.IsAlive);
}

// Every way to write a reference: the runtime has a different barrier for each.
using System.Collections.Concurrent;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

sealed class Fields(Store store) : Exercise(store)
{
    static readonly ConcurrentQueue<Slot> betweenThreads = new();
    [ThreadStatic] static Slot ofThread;

    public override void Step()
    {
        Slot parent = store.Take(), child = store.Take();
        if (child.Cell.Rank < parent.Cell.Rank)
            (child, parent.Cell.Child) = (parent.Cell.Child, child);
        store.Trade(parent);
        ofThread = store.Trade(ofThread);
        store.Trade(child);

        betweenThreads.Enqueue(store.Fresh());
        if (betweenThreads.Count > 500 && betweenThreads.TryDequeue(out Slot received))
            store.Trade(received);
    }
}

sealed class StructCopies(Store store) : Exercise(store)
{
    [InlineArray(Store.RowLength)]
    struct Row
    {
        Slot first;
    }

    record struct Pair(Slot First, byte Gap, Slot Second);

    readonly Pair[] pairs = new Pair[300];
    readonly Row[] rows = new Row[8];
    readonly object[] boxes = [.. Enumerable.Range(0, 100).Select(_ => (object)default(Pair))];
    readonly Slot[,,] cube = new Slot[7, 9, 11];

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Swap<T>(ref T one, ref T other) => (one, other) = (other, one);

    public override void Step()
    {
        ref Pair pair = ref Any(pairs);
        pair = new Pair(store.Trade(pair.Second), 1, store.Trade(pair.First));
        Swap(ref Any(pairs), ref Unsafe.Unbox<Pair>(Any(boxes)));
        Any(boxes) = RuntimeHelpers.GetObjectValue(Any(boxes));
        Swap(ref cube[random.Next(7), random.Next(9), random.Next(11)], ref store.AnySlot());
        Swap(ref Any(rows), ref Unsafe.As<Slot, Row>(ref store.AnyRow()[0]));
    }
}

sealed class ArrayCopies(Store store) : Exercise(store)
{
    Slot[] large = new Slot[8000];
    Slot[,] grid = new Slot[10, Store.RowLength];
    readonly Slot[] pinned = GC.AllocateArray<Slot>(500, pinned: true);

    public override int Rarity => 4;

    public override void Step()
    {
        ref Slot[] row = ref store.AnyRow();
        Slot[] old = (Slot[])row.Clone(), other = random.Next(2) == 0 ? large : pinned;
        int start = random.Next(other.Length - old.Length);
        Array.Copy(other, start, row, 0, old.Length);
        old.CopyTo(other.AsSpan(start));
        Array.Copy(other, start, other, start + 1, old.Length); // overlaps
        Array.Reverse(other, random.Next(other.Length - 100), 100);

        Span<Slot> line = MemoryMarshal.CreateSpan(ref grid[random.Next(10), 0], Store.RowLength);
        old = row;
        row = line.ToArray();
        old.CopyTo(line);
        if (random.Next(200) == 0)
            (large, grid) = ((Slot[])large.Clone(), (Slot[,])grid.Clone());
    }

    public override void Finish() => Array.ForEach([.. large, .. pinned, .. grid.Cast<Slot>()], slot => slot.Verify());
}

sealed class Atomics(Store store) : Exercise(store)
{
    static readonly Cell[] shared = new Cell[2000];
    readonly Cell[] cells = new Cell[2000];
    readonly long[] ids = new long[2000];

    public override void Step()
    {
        int i = random.Next(cells.Length);
        Slot given = store.Take();
        Cell taken = random.Next(2) == 0
            ? Interlocked.Exchange(ref cells[i], given.Cell)
            : Interlocked.CompareExchange(ref cells[i], given.Cell, cells[i]);
        store.Trade(new Slot { Cell = taken, Id = ids[i] });
        ids[i] = given.Id;

        Cell passed = Interlocked.Exchange(ref Any(shared), new Cell(random));
        passed = Interlocked.Exchange(ref Any(shared), passed);
        passed?.Verify(passed.Id);
    }
}

sealed class LargeObjects(Store store) : Exercise(store)
{
    readonly (Cell[] Cells, long[] Ids)[] kept = new (Cell[], long[])[4];

    public override int Rarity => 300;

    public override void Step()
    {
        ref var entry = ref Any(kept);
        for (int i = 0; i < entry.Cells?.Length; i++)
            new Slot { Cell = entry.Cells[i], Id = entry.Ids[i] }.Verify();

        int length = random.Next(10_000, 80_000);
        entry = (new Cell[length], new long[length]);
        for (int i = length - 1; i >= 0; i -= random.Next(1, 1000))
        {
            entry.Cells[i] = store.Take().Cell;
            entry.Ids[i] = entry.Cells[i].Id;
        }
    }
}

/// Literals and types are frozen: they lie outside the heap.
sealed class FrozenObjects(Store store) : Exercise(store)
{
    readonly object[] mixed = new object[300];

    static object Constant(int i) => (i % 4) switch
    {
        0 => "a literal",
        1 => typeof(Cell),
        2 => Array.Empty<int>(),
        _ => string.Intern($"interned {i}"),
    };

    public override int Rarity => 4;

    public override void Step()
    {
        int i = random.Next(mixed.Length);
        Check.That(mixed[i] is null or Cell || mixed[i] == Constant(i), "a constant keeps its identity");
        mixed[i] = random.Next(2) == 0 ? Constant(i) : new Cell(random);
        var weak = new WeakReference(Constant(i));
        lock (Constant(i))
            store.Churn();
        Check.That(weak.Target == Constant(i), "a constant never dies");
    }
}

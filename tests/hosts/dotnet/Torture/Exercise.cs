using System.Runtime.CompilerServices;

/// One way to use the heap. Each thread has an instance of every exercise, and they share its store.
abstract class Exercise(Store store)
{
    protected readonly Store store = store;
    protected readonly Random random = store.Random;

    /// It takes a step in one of this many rounds.
    public virtual int Rarity => 1;

    public abstract void Step();

    /// Checks and releases all that it holds.
    public virtual void Finish() { }

    protected ref T Any<T>(T[] array) => ref array[random.Next(array.Length)];
}

/// A thread's long-lived cells. They change places all the time, and most have only one reference, so that a
/// write that the collector misses loses one.
sealed class Store(Random random)
{
    public const int RowLength = 64;

    public readonly Random Random = random;
    readonly Slot[][] rows = [.. Enumerable.Range(0, 128).Select(_ => new Slot[RowLength])];

    public ref Slot[] AnyRow() => ref rows[Random.Next(rows.Length)];

    public ref Slot AnySlot() => ref AnyRow()[Random.Next(RowLength)];

    public Slot Fresh() => new(new Cell(Random));

    /// Removes a cell of any age.
    public Slot Take()
    {
        Slot slot = Trade(default);
        return slot.Cell == null ? Fresh() : slot;
    }

    public Slot Trade(Slot given)
    {
        ref Slot place = ref AnySlot();
        Slot taken = place;
        place = given;
        given.Verify();
        taken.Verify();
        return taken;
    }

    /// Gives collections a chance to happen while the caller holds something.
    [MethodImpl(MethodImplOptions.NoInlining)]
    public void Churn()
    {
        Trade(Fresh());
        GC.KeepAlive(new byte[Random.Next(2000)]);
    }

    public void Verify() => Array.ForEach(rows, row => Array.ForEach(row, slot => slot.Verify()));
}

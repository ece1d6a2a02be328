using System.Runtime.CompilerServices;

/// An object that can tell whether it is intact. Only its owner's thread changes it.
sealed class Cell
{
    static long lastId;

    public readonly long Id = Interlocked.Increment(ref lastId);
    public Slot Child; // of a lower rank, which bounds what a cell keeps alive
    public readonly byte[] Bytes;
    readonly int hash;
    readonly WeakReference self; // leads back here, and is cleared if the collector takes the cell for dead

    /// A finalizer cannot rely on a weak reference that died with its object.
    public Cell(Random random, bool mayBeResurrected = false)
    {
        Bytes = new byte[random.Next(1, random.Next(100) == 0 ? 3000 : 40)];
        Check.That(!Bytes.AsSpan().ContainsAnyExcept((byte)0), "new memory is zero");
        Bytes.AsSpan().Fill((byte)Id);
        hash = random.Next(4) == 0 ? RuntimeHelpers.GetHashCode(this) : 0;
        self = !mayBeResurrected && random.Next(8) == 0 ? new WeakReference(this) : null;
    }

    public long Rank => Id % 4;

    public void Verify(long id)
    {
        Check.That(Id == id, "a reference leads to its cell");
        Check.That(!Bytes.AsSpan().ContainsAnyExcept((byte)id), "a cell keeps its bytes");
        Check.That(hash == 0 || hash == RuntimeHelpers.GetHashCode(this), "a cell keeps its hash code");
        Check.That(self == null || self.Target == this, "a weak reference follows a live cell");
        Child.Verify();
    }
}

/// A reference, and what it must lead to.
struct Slot(Cell cell)
{
    public long Id = cell.Id;
    public Cell Cell = cell;

    public readonly void Verify()
    {
        Check.That(Cell == null == (Id == 0), "a slot keeps its reference");
        Cell?.Verify(Id);
    }
}

static class Check
{
    public static void That(bool holds, string claim)
    {
        if (!holds)
            Environment.FailFast($"not true: {claim}");
    }
}

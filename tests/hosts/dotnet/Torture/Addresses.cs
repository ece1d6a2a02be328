// Pointers into objects: those that follow a move, and those that forbid one.
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

sealed class Interiors(Store store) : Exercise(store)
{
    public override int Rarity => 4;

    public override void Step() => Descend(random.Next(12));

    /// Nothing but the interior pointers keeps these objects alive.
    void Descend(int depth)
    {
        ref readonly long id = ref TakeId(out long expectedId);
        Span<Slot> tail = NewTail(out long tailId);
        ref byte end = ref TakeEnd(out byte last);
        if (depth > 0)
            Descend(depth - 1);
        store.Churn();
        Check.That(id == expectedId, "a reference to a field follows its object");
        Check.That(Unsafe.Subtract(ref end, 1) == last, "a reference to an array's end follows it");
        tail[^1].Cell.Verify(tailId);
        store.Trade(tail[^1]);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    ref readonly long TakeId(out long id)
    {
        Slot slot = store.Take();
        id = slot.Id;
        return ref slot.Cell.Id;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    Span<Slot> NewTail(out long id)
    {
        var slots = new Slot[random.Next(1, random.Next(500) == 0 ? 9000 : 30)];
        slots[^1] = store.Take();
        id = slots[^1].Id;
        return slots.AsSpan(random.Next(slots.Length));
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    ref byte TakeEnd(out byte last)
    {
        byte[] bytes = store.Take().Cell.Bytes;
        last = bytes[^1];
        return ref Unsafe.Add(ref bytes[0], bytes.Length);
    }
}

sealed unsafe class Pins(Store store) : Exercise(store)
{
    readonly (GCHandle Handle, nint Address, byte Value)[] handles = new (GCHandle, nint, byte)[40];
    readonly nint[][] inPinnedHeap = new nint[40][]; // each is filled with its own address

    public override int Rarity => 8;

    public override void Step()
    {
        Slot slot = store.Take();
        fixed (byte* bytes = slot.Cell.Bytes)
        {
            store.Churn();
            Check.That(bytes == Unsafe.AsPointer(ref slot.Cell.Bytes[0]), "fixed holds an array still");
        }

        ref var pin = ref Any(handles);
        Release(pin);
        var handle = GCHandle.Alloc(slot.Cell.Bytes, GCHandleType.Pinned);
        pin = (handle, handle.AddrOfPinnedObject(), (byte)slot.Id);
        store.Trade(slot);

        ref nint[] array = ref Any(inPinnedHeap);
        Check.That(array == null || !array.AsSpan().ContainsAnyExcept((nint)Unsafe.AsPointer(ref array[0])),
            "an array in the pinned heap keeps its place and contents");
        array = GC.AllocateUninitializedArray<nint>(random.Next(1, 400), pinned: true);
        array.AsSpan().Fill((nint)Unsafe.AsPointer(ref array[0]));
    }

    static void Release((GCHandle Handle, nint Address, byte Value) pin)
    {
        if (!pin.Handle.IsAllocated)
            return;
        Check.That(pin.Handle.AddrOfPinnedObject() == pin.Address && *(byte*)pin.Address == pin.Value,
            "a pinned handle holds an array still");
        pin.Handle.Free();
    }

    public override void Finish() => Array.ForEach(handles, Release);
}

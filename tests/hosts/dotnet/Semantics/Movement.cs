namespace Semantics;

static class Movement
{
    const int LinkBytes = 24;

    /// <summary>A heuristic decides where the runs break, so only their length is checked.</summary>
    static void SurvivorsCloseUpInOrder(int count)
    {
        var survivors = new Link[count];
        var addresses = new nint[count];
        for (int i = 0; i < count; i++)
        {
            Block(64);
            addresses[i] = AddressOf(survivors[i] = new Link());
        }
        Compact();
        int moved = 0, touching = 0, breaks = 0;
        for (int i = 1; i < count; i++)
        {
            nint step = AddressOf(survivors[i]) - AddressOf(survivors[i - 1]);
            moved += AddressOf(survivors[i]) != addresses[i] ? 1 : 0;
            touching += step == LinkBytes ? 1 : 0;
            breaks += step < 0 ? 1 : 0;
        }
        AtLeast(0.9 * count, moved);
        AtLeast(0.9 * count, touching);
        Between(0, 0.01 * count, breaks);
    }

    public static void AFewSurvivorsCloseUpInOrder() => SurvivorsCloseUpInOrder(1000);

    [Alone]
    public static void ManySurvivorsCloseUpInLongRuns() => SurvivorsCloseUpInOrder(400_000);

    [Alone]
    public static void APlainCollectionLeavesALiveHeapInPlace()
    {
        var blocks = Blocks(20 * MB);
        GC.Collect();
        GC.Collect();
        var addresses = Array.ConvertAll(blocks, AddressOf);
        GC.Collect();
        That(blocks.Select(AddressOf).SequenceEqual(addresses));
    }

    /// <summary>Whether a collection moves an object that has dead neighbours on both sides.</summary>
    static bool Moves(Func<object> make, Action collect)
    {
        var row = Enumerable.Range(0, 21).Select(_ => new Watched(make)).ToArray();
        var middle = row[10];
        foreach (var neighbour in row.Where(watched => watched != middle))
            neighbour.Drop();
        nint address = middle.Address;
        collect();
        return middle.Address != address;
    }

    static object Large() => Block(LargeBytes);

    [Alone]
    public static void APlainCollectionLeavesLargeObjects() => That(!Moves(Large, GC.Collect));

    [Alone]
    public static void ACompactingCollectionLeavesLargeObjects() => That(!Moves(Large, Compact));

    // A heuristic: the stock collector may move them unasked.
    [Alone("DOTNET_GCConserveMemory=5")]
    public static void ConserveMemoryLeavesLargeObjects() => That(!Moves(Large, Compact) || !OnHarrow);

    [Alone]
    public static void CompactOnceWaitsForGen2AndThenResets() => That(Moves(Large, () =>
    {
        GCSettings.LargeObjectHeapCompactionMode = GCLargeObjectHeapCompactionMode.CompactOnce;
        GC.Collect(1);
        Equal(GCLargeObjectHeapCompactionMode.CompactOnce, GCSettings.LargeObjectHeapCompactionMode);
        GC.Collect();
        Equal(GCLargeObjectHeapCompactionMode.Default, GCSettings.LargeObjectHeapCompactionMode);
    }));

    public static void ThePinnedHeapNeverMoves()
    {
        That(!Moves(() => GC.AllocateArray<byte>(100, pinned: true), CompactLargeObjectsToo));
        That(!Moves(() => GC.AllocateUninitializedArray<byte>(LargeBytes, pinned: true), CompactLargeObjectsToo));
    }

    public static void ThePinnedHeapIsGen2AndHoldsReferences()
    {
        var array = new Watched(() => GC.AllocateArray<object>(4, pinned: true));
        Equal(2, array.Generation);
        var element = new Watched(() => ((object[])array.Target)[3] = new Link()).Drop().PromoteTo(2);
        That(array.Read(target => ((object[])target)[3] == element.Target));
        array.Drop().IsFreedOnlyBy(2);
    }

    public static void AnUninitializedArrayOfReferencesIsStillCleared()
    {
        for (int i = 0; i < 10; i++)
        {
            InOwnFrame(() => Array.Fill(GC.AllocateArray<long>(LargeBytes, pinned: true), -1));
            GC.Collect();
            var array = GC.AllocateUninitializedArray<object>(LargeBytes, pinned: true);
            That(Array.TrueForAll(array, element => element == null));
        }
    }

    [Alone]
    public static void APinnedHandleHoldsItsObjectInPlaceAndInGen0()
    {
        MakeGarbage(10 * KB);
        var neighbour = new Watched(() => Block(64));
        MakeGarbage(10 * KB);
        var pinned = new Watched(() => Block(64));
        var handle = pinned.Read(target => GCHandle.Alloc(target, GCHandleType.Pinned));
        nint address = pinned.Address, neighbourAddress = neighbour.Address;
        for (int i = 0; i < 4; i++)
            Compact();
        Equal(address, pinned.Address);
        Equal(0, pinned.Generation);
        That(neighbour.Address != neighbourAddress);
        handle.Free();
        Compact();
        That(pinned.Address != address);
    }

    public static void APinnedHandleIsARootAndRefusesReferences()
    {
        var pinned = new Watched(() => Block(64));
        var handle = pinned.Read(target => GCHandle.Alloc(target, GCHandleType.Pinned));
        pinned.Drop();
        GC.Collect();
        That(pinned.IsAlive);
        handle.Free();
        GC.Collect();
        That(pinned.IsFreed);
        Throws<ArgumentException>(() => GCHandle.Alloc(new Link(), GCHandleType.Pinned));
    }
}

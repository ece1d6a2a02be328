// The workloads of bench/workloads. Workers share nothing but the Run.
// A hot loop is a method that is called often, so that it is fully compiled and not only replaced on the stack.
// A method whose structure is garbage once it returns is never inlined, so that its caller holds no reference.
using System.Diagnostics;

static class Churn
{
    const int RingSlots = 256, CellsPerList = 4, ListsPerCall = 4096;

    sealed class Cell { public Cell Next; public ulong Value; }

    public static void Work(Run run, int index)
    {
        int lists = run.Sized(1_000_000, 64_000_000) / run.Threads;
        ulong generator = Seed(index), checksum = 0;
        var ring = new Cell[RingSlots];
        for (int done = 0; done < lists; done += ListsPerCall)
            checksum = ReplaceLists(ring, Math.Min(ListsPerCall, lists - done), ref generator, checksum);
        run.Report(checksum, (long)CellsPerList * lists + 1);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static ulong ReplaceLists(Cell[] ring, int lists, ref ulong generator, ulong checksum)
    {
        for (int i = 0; i < lists; i++)
        {
            ulong firstValue = NextRandom(ref generator), sum = 0;
            Cell head = null;
            for (uint k = 0; k < CellsPerList; k++)
                head = new Cell { Next = head, Value = firstValue + k };
            for (Cell cell = ring[i & RingSlots - 1]; cell != null; cell = cell.Next)
                sum += cell.Value;
            ring[i & RingSlots - 1] = head;
            checksum = Mix(checksum, sum);
        }
        return checksum;
    }
}

static class Trees
{
    sealed class Tree { public Tree Left, Right; }

    public static void Lead(Run run)
    {
        long count = CountTemporary(MaxDepth(run) + 1);
        Tree kept = Build(MaxDepth(run));
        run.ForkAndJoin(Work);
        count += Count(kept);
        run.Report((ulong)count, count);
    }

    static void Work(Run run, int index)
    {
        int maxDepth = MaxDepth(run);
        long checksum = 0, allocations = 0;
        for (int depth = 4; depth <= maxDepth; depth += 2)
        {
            for (int i = index; i < 1 << (maxDepth - depth + 4); i += run.Threads)
            {
                long count = CountTemporary(depth);
                checksum += count * depth;
                allocations += count;
            }
        }
        run.Report((ulong)checksum, allocations);
    }

    static int MaxDepth(Run run) => run.Sized(12, 20);

    static Tree Build(int depth)
    {
        if (depth == 0)
            return new Tree();
        Tree left = Build(depth - 1), right = Build(depth - 1);
        return new Tree { Left = left, Right = right };
    }

    static long Count(Tree tree) => tree.Left == null ? 1 : 1 + Count(tree.Left) + Count(tree.Right);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long CountTemporary(int depth) => Count(Build(depth));
}

static class GcBench
{
    const int KeptDoubles = 500_000;

    sealed class Node { public Node Left, Right; public int One, Depth; }

    public static void Work(Run run, int index)
    {
        ulong checksum = 0;
        long allocations = 0;
        for (int round = 0; round < run.Sized(2, 8); round++)
            checksum = Round(round, run.Sized(10, 16), checksum, ref allocations);
        run.Report(checksum, allocations);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static ulong Round(int round, int maxDepth, ulong checksum, ref long allocations)
    {
        checksum = Mix(checksum, SumTemporary(maxDepth + 2, isTopDown: false));
        Node kept = TopDown(maxDepth);
        var numbers = new double[KeptDoubles];
        for (int i = 0; i < KeptDoubles / 2; i++)
            numbers[i] = i * 0.5;
        allocations += NodesInTree(maxDepth + 2) + NodesInTree(maxDepth) + 1;
        for (int depth = 4; depth <= maxDepth; depth += 2)
        {
            long count = 2 * NodesInTree(maxDepth + 2) / NodesInTree(depth);
            for (long i = 0; i < count; i++)
                checksum = Mix(checksum, SumTemporary(depth, isTopDown: true));
            for (long i = 0; i < count; i++)
                checksum = Mix(checksum, SumTemporary(depth, isTopDown: false));
            allocations += 2 * count * NodesInTree(depth);
        }
        return Mix(Mix(checksum, Sum(kept)), (ulong)(numbers[1000 + 2 * round] + numbers[400_000]));
    }

    static void Populate(Node node, int depth)
    {
        if (depth == 0)
            return;
        node.Left = new Node { One = 1, Depth = depth - 1 };
        node.Right = new Node { One = 1, Depth = depth - 1 };
        Populate(node.Left, depth - 1);
        Populate(node.Right, depth - 1);
    }

    static Node TopDown(int depth)
    {
        var root = new Node { One = 1, Depth = depth };
        Populate(root, depth);
        return root;
    }

    static Node BottomUp(int depth)
    {
        if (depth == 0)
            return new Node { One = 1 };
        Node left = BottomUp(depth - 1), right = BottomUp(depth - 1);
        return new Node { Left = left, Right = right, One = 1, Depth = depth };
    }

    static ulong Sum(Node node) =>
        (ulong)(node.One + node.Depth) + (node.Left == null ? 0 : Sum(node.Left) + Sum(node.Right));

    [MethodImpl(MethodImplOptions.NoInlining)]
    static ulong SumTemporary(int depth, bool isTopDown) => Sum(isTopDown ? TopDown(depth) : BottomUp(depth));
}

static class Cache
{
    const int OperationsPerBatch = 64, MinPayloadBytes = 32, MaxPayloadBytes = 480;

    sealed class Entry { public byte[] Payload; public ulong Key; public int Length; }

    public static void Work(Run run, int index)
    {
        int batches = run.Sized(1 << 16, 1 << 22) / OperationsPerBatch / run.Threads;
        ulong generator = Seed(index), checksum = 0;
        var table = new Entry[run.Sized(1 << 14, 1 << 21) / run.Threads];
        for (int slot = 0; slot < table.Length; slot++)
            table[slot] = NewEntry(NextRandom(ref generator));

        long batchStart = Stopwatch.GetTimestamp(), longestTicks = 0;
        for (int batch = 0; batch < batches; batch++)
        {
            checksum = ReplaceBatch(table, ref generator, checksum);
            long batchEnd = Stopwatch.GetTimestamp();
            longestTicks = Math.Max(longestTicks, batchEnd - batchStart);
            batchStart = batchEnd;
        }
        run.Report(checksum, 2L * (table.Length + batches * OperationsPerBatch) + 1, Stopwatch.GetElapsedTime(0, longestTicks));
    }

    static Entry NewEntry(ulong key)
    {
        int length = MinPayloadBytes + LowHalfBelow(key, MaxPayloadBytes - MinPayloadBytes + 1);
        var payload = new byte[length];
        payload[0] = (byte)key;
        payload[length - 1] = (byte)(key >> 8);
        return new Entry { Payload = payload, Key = key, Length = length };
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static ulong ReplaceBatch(Entry[] table, ref ulong generator, ulong checksum)
    {
        for (int i = 0; i < OperationsPerBatch; i++)
        {
            ulong key = NextRandom(ref generator);
            int slot = HighHalfBelow(key, table.Length);
            Entry old = table[slot];
            byte[] bytes = old.Payload;
            checksum = Mix(checksum, old.Key + (ulong)(old.Length + bytes[0] + bytes[old.Length / 2] + bytes[old.Length - 1]));
            table[slot] = NewEntry(key);
        }
        return checksum;
    }
}

static class Large
{
    const int WindowSlots = 128, MinArrayBytes = 85_000, MaxArrayBytes = 2_097_152, TouchStrideBytes = 4096;

    public static void Work(Run run, int index)
    {
        int arrays = run.Sized(400, 16_000) / run.Threads;
        ulong generator = Seed(index), checksum = 0;
        var window = new byte[WindowSlots][];
        for (int i = 0; i < arrays; i++)
        {
            ulong random = NextRandom(ref generator);
            int slot = HighHalfBelow(random, WindowSlots);
            if (window[slot] is { } old)
                checksum = Mix(checksum, (ulong)(old.Length + old[0] + old[^1]));

            var bytes = new byte[MinArrayBytes + LowHalfBelow(random, MaxArrayBytes - MinArrayBytes + 1)];
            for (int at = 0; at < bytes.Length; at += TouchStrideBytes)
            {
                checksum += bytes[at];
                bytes[at] = (byte)random;
            }
            bytes[^1] = (byte)(random >> 8);
            window[slot] = bytes;
        }
        run.Report(checksum, arrays + 1);
    }
}

static class FullGc
{
    const int TimedCollections = 3;

    sealed class Big { public Big Left, Right, Parent, Other; public ulong Value, Depth; }

    public static void Lead(Run run, bool isGraph)
    {
        int depth = run.Sized(14, 23);
        Big root = BuildHeap(depth, isGraph);
        for (int i = 0; i < TimedCollections; i++)
        {
            long start = Stopwatch.GetTimestamp();
            GC.Collect(2, GCCollectionMode.Forced, blocking: true, compacting: false);
            run.FullCollectionMs.Add(Stopwatch.GetElapsedTime(start).TotalMilliseconds);
        }
        run.Report(MixSubtree(root, 0), NodesInTree(depth) + (isGraph ? 1 : 0));
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static Big BuildHeap(int depth, bool isGraph)
    {
        ulong generator = Seed(0);
        List<Big> index = isGraph ? new((int)NodesInTree(depth)) : null;
        Big root = BuildSubtree(null, depth, ref generator, index);
        foreach (Big node in index ?? [])
            node.Other = index[HighHalfBelow(NextRandom(ref generator), index.Count)];
        return root;
    }

    static Big BuildSubtree(Big parent, int depth, ref ulong generator, List<Big> index)
    {
        var node = new Big { Parent = parent, Value = NextRandom(ref generator), Depth = (ulong)depth };
        node.Other = node;
        index?.Add(node);
        if (depth > 0)
        {
            node.Left = BuildSubtree(node, depth - 1, ref generator, index);
            node.Right = BuildSubtree(node, depth - 1, ref generator, index);
        }
        return node;
    }

    static ulong MixSubtree(Big node, ulong checksum)
    {
        checksum = Mix(checksum, node.Value + node.Depth + node.Other.Value + (node.Parent?.Value ?? 0));
        return node.Left == null ? checksum : MixSubtree(node.Right, MixSubtree(node.Left, checksum));
    }
}

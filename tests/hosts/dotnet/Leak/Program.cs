// Leaks through a static until memory runs out, for dumps_test.sh. Every way through it that does not wait ends in a crash.
//
//   healthy    never runs out
//   running    never runs out, leaves half of a number of objects with gaps between them, and waits for a line while it is dumped
//   damaged    has overwritten an object's type, and waits likewise
//   stuck      has a thread that cannot be stopped, which waits likewise
//   unhandled  dies of the OutOfMemoryException
//   caught     catches it and works on, with collections; then makes objects and handles that no collection has seen
//   fragmented dies of it with more gaps than can be described
//   busy       catches it, and several threads allocate and use handles through many collections before they park
//   recovered  catches it, drops the leak, and outlasts both the time and the pauses for which the heap is described
//
// Each class is there to be counted in the dump, or to have its root found.
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

class Leaked(Leaked next)
{
    public readonly Leaked Next = next;
    public readonly byte[] Payload = new byte[1000];
}

class Worked
{
    public byte[] Payload;
}

class Suspended;
class OnStack;
class Late;
class LateLarge;
struct LatePinned;
class HeldByOldHandle;
class HeldByNewHandle;
class StoredInHandle;
class HeldByDependentHandle;
class NoLongerHeld;

class Registered
{
    ~Registered() { }
}

// The finalizer thread takes a few, and then never returns.
class Queued
{
    public static readonly SemaphoreSlim MayFinish = new(0), HasBegun = new(0);

    ~Queued()
    {
        HasBegun.Release();
        MayFinish.Wait();
    }
}

static class Program
{
    static Leaked leak;
    static byte[][] reserve;
    static readonly TaskCompletionSource never = new();
    static readonly List<object> kept = new(10_000);
    static readonly ConditionalWeakTable<object, object> table = new();
    static volatile object garbage;

    [DllImport("libc", EntryPoint = "getchar"), SuppressGCTransition]
    static extern int ReadUnstoppably();

    [DllImport("libc", EntryPoint = "_exit"), SuppressGCTransition]
    static extern void Exit(int status);

    static unsafe void Overwrite(object victim) => *(long*)Unsafe.As<object, nint>(ref victim) = 0x4141414141414140;

    static async Task WaitForEver()
    {
        var suspended = new Suspended();
        await never.Task;
        GC.KeepAlive(suspended);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Leak(long count)
    {
        for (long i = 0; i < count; i++)
            leak = new Leaked(leak);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void RunOut()
    {
        reserve = Enumerable.Range(0, 1500).Select(_ => new byte[10_000]).ToArray();
        try
        {
            Leak(long.MaxValue);
        }
        catch (OutOfMemoryException)
        {
            reserve = null;
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Drop<T>(int count) where T : new()
    {
        for (int i = 0; i < count; i++)
            garbage = new T();
        garbage = null;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static GCHandle Hold<T>() where T : new() => GCHandle.Alloc(new T());

    static void KeepLate(int count)
    {
        for (int i = 0; i < count; i++)
        {
            kept.Add(new Late());
            garbage = new byte[i % 200];
        }
    }

    // Keeps the last thousand, so that gen2 gets gaps.
    static void Work(Barrier parked)
    {
        var recent = new Worked[1000];
        var handle = GCHandle.Alloc(null);
        for (int i = 0; i < 300_000; i++)
        {
            recent[i % recent.Length] = new Worked { Payload = new byte[i % 300] };
            if (i % 1000 == 0)
            {
                handle.Free();
                handle = GCHandle.Alloc(recent);
                garbage = new Registered();
            }
        }
        parked.SignalAndWait();
        Thread.Sleep(Timeout.Infinite);
    }

    // A background collection may outlast the work, and a dump that falls in a pause cannot be read.
    static void AwaitLastPause()
    {
        for (TimeSpan paused = default; paused != GC.GetTotalPauseDuration(); Thread.Sleep(300))
            paused = GC.GetTotalPauseDuration();
    }

    // Returns false if a collection came in between, which would hide what the description failed to follow.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static bool ChangeEverything(GCHandle toFree, GCHandle toChange)
    {
        int collections = GC.CollectionCount(0);
        KeepLate(1000);
        var ended = new Thread(() => KeepLate(500));
        ended.Start();
        ended.Join();
        kept.Add(new LateLarge[12_000]);
        kept.Add(GC.AllocateArray<LatePinned>(100, pinned: true));
        KeepLate(500);
        for (int i = 0; i < 70; i++)
            kept.Add(new Registered());
        Hold<HeldByNewHandle>();
        toChange.Target = new StoredInHandle();
        toFree.Free();
        table.Add(kept, new HeldByDependentHandle());
        Queued.MayFinish.Release(3);
        for (int i = 0; i < 4; i++)
            Queued.HasBegun.Wait();
        return GC.CollectionCount(0) == collections;
    }

    static void Main(string[] arguments)
    {
        var onStack = new OnStack();
        _ = WaitForEver();
        for (int i = 0; i < 30; i++)
            kept.Add(new Registered());
        switch (arguments[0])
        {
        case "healthy":
            Leak(1000);
            break;
        case "running":
            Leak(20_000);
            var neighbours = Enumerable.Range(0, int.Parse(arguments[1])).Select(_ => new Late()).ToArray();
            GC.Collect();
            GC.Collect();
            for (int i = 0; i < neighbours.Length; i += 2)
                neighbours[i] = null;
            GC.Collect(2, GCCollectionMode.Forced, blocking: true, compacting: false);
            Console.WriteLine(Environment.ProcessId);
            Console.ReadLine();
            GC.KeepAlive(neighbours);
            GC.KeepAlive(onStack);
            return;
        case "damaged":
            kept.Add(new Late());
            Overwrite(kept[^1]);
            goto case "stuck";
        case "stuck":
            Console.WriteLine(Environment.ProcessId);
            _ = arguments[0] == "stuck" ? ReadUnstoppably() : Console.Read();
            Exit(0);
            break;
        case "unhandled":
            Leak(long.MaxValue);
            break;
        case "caught":
            GCHandle toFree = Hold<NoLongerHeld>(), toChange = Hold<NoLongerHeld>();
            for (int i = 0; i < 10_000; i++)
                Hold<HeldByOldHandle>();
            RunOut();
            GC.Collect(2, GCCollectionMode.Aggressive, true, true); // makes room for a large object
            Drop<object>(500_000);
            Drop<Queued>(10);
            GC.Collect();
            Console.WriteLine(ChangeEverything(toFree, toChange) ? "no collection came between" : "collected");
            break;
        case "fragmented":
            var pinned = Enumerable.Range(0, 200_000).Select(_ => GC.AllocateArray<byte>(8, pinned: true)).ToArray();
            for (int i = 0; i < pinned.Length; i += 2)
                pinned[i] = null;
            kept.Add(pinned);
            Leak(long.MaxValue);
            break;
        case "busy":
            RunOut();
            var parked = new Barrier(4);
            for (int i = 0; i < 3; i++)
                new Thread(() => Work(parked)).Start();
            parked.SignalAndWait();
            AwaitLastPause();
            break;
        case "recovered":
            RunOut();
            leak = null;
            Thread.Sleep(5100);
            for (int i = 0; i < 20; i++)
                GC.Collect(0);
            break;
        }
        Environment.FailFast("as planned");
        GC.KeepAlive(onStack);
    }
}

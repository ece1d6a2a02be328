// Checks what profiler.c believes of one object against the truth.
using System.Runtime;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using Microsoft.Diagnostics.NETCore.Client;

static unsafe class Profiled
{
    /// <summary>As in profiler.c.</summary>
    struct Followed
    {
#pragma warning disable CS0649 // written by the profiler
        public nint Address;
        public int Generation, Moves, Walks;
#pragma warning restore CS0649
    }

    static Followed* followed;
    static object target;

    static bool IsOnHarrow => GC.GetConfigurationVariables().ContainsKey("HarrowVersion");

    static nint AddressOfTarget() => Unsafe.As<object, nint>(ref target);

    static void Expect(bool isTrue, [CallerArgumentExpression(nameof(isTrue))] string text = null)
    {
        if (!isTrue)
            throw new Exception($"not true after {GC.CollectionCount(0)} collections: {text}");
    }

    /// <summary>Compares while no collection is under way or begins.</summary>
    static void ExpectProfilerKnows()
    {
        GC.TryStartNoGCRegion(1 << 20);
        Expect(followed->Address == AddressOfTarget());
        Expect(followed->Generation == GC.GetGeneration(target));
        GC.EndNoGCRegion();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void MakeTarget(int bytes)
    {
        GC.TryStartNoGCRegion(4 << 20);
        Program.Sink = Planted.Chain(1000);
        target = new byte[bytes];
        *followed = new Followed { Address = AddressOfTarget() };
        GC.EndNoGCRegion();
    }

    public static void Follow(string profilerPath)
    {
        followed = (Followed*)NativeLibrary.GetExport(NativeLibrary.Load(profilerPath), "followed");
        foreach (int bytes in new[] { 100, 200_000 })
        {
            MakeTarget(bytes);
            GC.Collect(0);
            Expect(followed->Address == AddressOfTarget());
            GC.Collect(1);
            Expect(followed->Address == AddressOfTarget());
            // .NET's own collector does not collect in the background while a profiler watches.
            Expect(Program.CollectInBackground().Concurrent == IsOnHarrow);
            ExpectProfilerKnows();
            Program.Sink = null;
            GC.Collect(2, GCCollectionMode.Aggressive, blocking: true, compacting: true);
            ExpectProfilerKnows();
            Expect(followed->Walks >= 4 && (followed->Moves > 0 || bytes > 100));
            Churn();
            ExpectProfilerKnows();
            target = null;
            GC.Collect();
            Expect(followed->Address == 0);
        }
        MakeTarget(100);
        GC.Collect();
        GC.Collect();
        target = null;
        Program.CollectInBackground();
        Expect(followed->Address == 0);
    }

    /// <summary>Has the collector choose its own collections, while much survives and then thins out.</summary>
    static void Churn()
    {
        var kept = new object[100_000];
        for (int i = 0; i < 4 * kept.Length; i++)
            kept[i * 7919L % kept.Length] = new byte[200];
    }

    public static void AttachAndFollow(string profilerPath)
    {
        Churn();
        Program.Sink = Planted.Chain(1_000_000);
        GCSettings.LatencyMode = GCLatencyMode.SustainedLowLatency;
        GC.Collect(2, GCCollectionMode.Forced, blocking: false);
        // On Harrow the background collection cannot end inside a region.
        bool isHeld = IsOnHarrow && GC.TryStartNoGCRegion(16 << 20, disallowFullBlockingGC: true);
        // The client sends seconds, which the runtime takes for milliseconds. Harrow needs none of them.
        var patience = IsOnHarrow ? TimeSpan.Zero : TimeSpan.FromDays(1);
        new DiagnosticsClient(Environment.ProcessId).AttachProfiler(patience, Guid.NewGuid(), profilerPath);
        if (isHeld)
            GC.EndNoGCRegion();
        Follow(profilerPath);
    }
}

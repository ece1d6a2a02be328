using System.Runtime.Loader;

/// <summary>Runs in a collectible copy of this assembly.</summary>
static class Guest
{
    // The runtime stores references and numbers in arrays of different kinds.
    [ThreadStatic] static object reference;
    [ThreadStatic] static int number;

    public static int ExchangeReference(int value) => (int)(Interlocked.Exchange(ref reference, value) ?? 0);

    public static int ExchangeNumber(int value) => Interlocked.Exchange(ref number, value);
}

namespace Semantics
{
    static class Unloading
    {
        static Func<int, int> exchange;

        [MethodImpl(MethodImplOptions.NoInlining)]
        static WeakReference LoadGuest(string method)
        {
            var context = new AssemblyLoadContext(null, isCollectible: true);
            Type type = context.LoadFromAssemblyPath(typeof(Guest).Assembly.Location).GetType(nameof(Guest));
            exchange = type.GetMethod(method).CreateDelegate<Func<int, int>>();
            context.Unload();
            return new WeakReference(type);
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static int Exchange(int value) => exchange(value);

        /// <summary>The stock collector may choose a blocking collection.</summary>
        static void CollectInBackgroundAndFinalize(object rootAtStart = null)
        {
            GCSettings.LatencyMode = GCLatencyMode.SustainedLowLatency;
            long started = GC.CollectionCount(0);
            GC.Collect(2, GCCollectionMode.Forced, blocking: false);
            GC.KeepAlive(rootAtStart);
            while (GC.GetGCMemoryInfo(GCKind.Background).Index <= started && GC.GetGCMemoryInfo(GCKind.FullBlocking).Index <= started)
                Thread.Sleep(1);
            GC.WaitForPendingFinalizers();
        }

        // The assembly is old when it dies, and the storage of its thread statics is young.
        static void ExpectFreshThreadStatics(string method)
        {
            WeakReference first = LoadGuest(method);
            for (int i = 0; i < 3; i++)
                CollectAndFinalize();
            Exchange(1);
            exchange = null;
            for (int collections = 0; first.IsAlive; collections++)
            {
                That(collections < 5);
                CollectInBackgroundAndFinalize();
            }

            ExpectNewGuestToStartAfresh(method);
        }

        static void ExpectNewGuestToStartAfresh(string method)
        {
            LoadGuest(method);
            Equal(0, Exchange(2));
            CollectAndFinalize();
            Equal(2, Exchange(0));
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static byte[][] MakeOldKilobytes(int count)
        {
            byte[][] blocks = [.. Enumerable.Range(0, count).Select(_ => new byte[1024])];
            GC.Collect(1);
            GC.Collect(1);
            return blocks;
        }

        /// <summary>The collection finds the assembly on the stack, and so keeps it.</summary>
        [MethodImpl(MethodImplOptions.NoInlining)]
        static void DropGuestDuringACollection()
        {
            Func<int, int> held = exchange;
            exchange = null;
            CollectInBackgroundAndFinalize(held);
        }

        // The assembly is in a sparse region, and dies just before that is emptied. Its storage is in a full one.
        [Alone]
        public static void AThreadInheritsNothingFromATypeThatDiesDuringCompaction()
        {
            LoadGuest(nameof(Guest.ExchangeReference));
            byte[][] sparse = MakeOldKilobytes(16 << 10), full = MakeOldKilobytes(2 << 10);
            Exchange(1);
            byte[][] alsoFull = MakeOldKilobytes(2 << 10);
            GC.Collect(); // a background collection cannot be asked for while another is under way
            for (int i = 0; i < sparse.Length; i++)
                sparse[i] = i % 64 == 0 ? sparse[i] : null;
            DropGuestDuringACollection();
            for (int until = GC.CollectionCount(0) + 8; GC.CollectionCount(0) < until;)
                GC.KeepAlive(new byte[1024]);
            GC.WaitForPendingFinalizers();
            ExpectNewGuestToStartAfresh(nameof(Guest.ExchangeReference));
            GC.KeepAlive((sparse, full, alsoFull));
        }

        [Alone]
        public static void AThreadInheritsNoReferenceFromAnUnloadedType() => ExpectFreshThreadStatics(nameof(Guest.ExchangeReference));

        [Alone]
        public static void AThreadInheritsNoNumberFromAnUnloadedType() => ExpectFreshThreadStatics(nameof(Guest.ExchangeNumber));
    }
}

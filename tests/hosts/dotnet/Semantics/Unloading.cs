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
        static void CollectInBackgroundAndFinalize()
        {
            GCSettings.LatencyMode = GCLatencyMode.SustainedLowLatency;
            long started = GC.CollectionCount(0);
            GC.Collect(2, GCCollectionMode.Forced, blocking: false);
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

            LoadGuest(method);
            Equal(0, Exchange(2));
            CollectAndFinalize();
            Equal(2, Exchange(0));
        }

        [Alone]
        public static void AThreadInheritsNoReferenceFromAnUnloadedType() => ExpectFreshThreadStatics(nameof(Guest.ExchangeReference));

        [Alone]
        public static void AThreadInheritsNoNumberFromAnUnloadedType() => ExpectFreshThreadStatics(nameof(Guest.ExchangeNumber));
    }
}

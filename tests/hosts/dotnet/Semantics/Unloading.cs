using System.Runtime.Loader;

/// <summary>Runs in a collectible copy of this assembly.</summary>
static class Guest
{
    [ThreadStatic] static string ofThread;

    public static string Exchange(string text) => Interlocked.Exchange(ref ofThread, text);
}

namespace Semantics
{
    static class Unloading
    {
        static Func<string, string> exchange;

        [MethodImpl(MethodImplOptions.NoInlining)]
        static WeakReference LoadGuest()
        {
            var context = new AssemblyLoadContext(null, isCollectible: true);
            Type type = context.LoadFromAssemblyPath(typeof(Guest).Assembly.Location).GetType(nameof(Guest));
            exchange = type.GetMethod(nameof(Guest.Exchange)).CreateDelegate<Func<string, string>>();
            context.Unload();
            return new WeakReference(type);
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static string Exchange(string text) => exchange(text);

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
        [Alone]
        public static void ATypeDoesNotInheritTheThreadStaticsOfAnUnloadedOne()
        {
            WeakReference first = LoadGuest();
            for (int i = 0; i < 3; i++)
                CollectAndFinalize();
            Exchange("first");
            exchange = null;
            for (int collections = 0; first.IsAlive; collections++)
            {
                That(collections < 5);
                CollectInBackgroundAndFinalize();
            }

            LoadGuest();
            Equal(null, Exchange("second"));
            CollectAndFinalize();
            Equal("second", Exchange(null));
        }
    }
}

// The runtime's reference-counted handles, which only ComWrappers makes.
using System.Collections;

namespace Semantics;

static class Interop
{
    sealed unsafe class Wrappers : ComWrappers
    {
        protected override ComInterfaceEntry* ComputeVtables(object target, CreateComInterfaceFlags flags, out int count)
        {
            count = 0;
            return null;
        }

        protected override object CreateObject(nint unknown, CreateObjectFlags flags) => throw new NotSupportedException();

        protected override void ReleaseObjects(IEnumerable objects) => throw new NotSupportedException();
    }

    public static void AWrappedObjectLivesWhileNativeCodeCountsIt()
    {
        var wrappers = new Wrappers();
        var watched = new Watched(() => new Link("intact"));
        nint unknown = watched.Read(target => wrappers.GetOrCreateComInterfaceForObject(target, CreateComInterfaceFlags.None));
        watched.Drop().PromoteTo(2);
        Compact();
        InOwnFrame(() => That(ComWrappers.TryGetObject(unknown, out object target) && target == watched.Target));
        Equal(0, Marshal.Release(unknown));
        GC.Collect();
        That(!watched.IsAlive);
        GC.KeepAlive(wrappers);
    }
}

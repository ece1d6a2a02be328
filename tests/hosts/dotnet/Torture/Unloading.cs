// Code that can be collected. An instance keeps its type alive through an edge that is in no field.
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.Loader;

/// Runs in a collectible copy of this assembly. ToString gives what the statics hold, whichever the instance.
static class Guest
{
    static string text;
    static long number;
    [ThreadStatic] static string ofThread;

    sealed class Plain
    {
        public override string ToString() => Describe();
    }

    sealed class Referring(object held)
    {
        public override string ToString() => held.ToString();
    }

    struct Element
    {
        public override readonly string ToString() => Describe();
    }

    static string Describe() => $"{text} {number} {ofThread}";

    public static object Create(int kind, long id)
    {
        (text, number, ofThread) = ($"{id}", id, $"{id}");
        return kind switch
        {
            0 => new Plain(),
            1 => new Referring(new Plain()),
            2 => new Element(),
            3 => new Element[10],
            4 => new Element[100_000],
            5 => GC.AllocateArray<Element>(10, pinned: true),
            _ => new List<Element> { default },
        };
    }
}

sealed class Assemblies(Store store) : Exercise(store)
{
    readonly (object Instance, long Id, WeakReference Type)[] guests = new (object, long, WeakReference)[6];

    public override int Rarity => 150;

    public override void Step()
    {
        ref var guest = ref Any(guests);
        Verify(guest);
        if (guest.Instance == null || random.Next(4) == 0)
            guest = Load(random.Next(7), random.NextInt64());
        else if (guest.Instance is Array array)
            guest.Instance = array.Clone(); // now only a new object keeps the old assembly
        else if (guest.Instance is ValueType)
            guest.Instance = RuntimeHelpers.GetObjectValue(guest.Instance);
    }

    static (object, long, WeakReference) Load(int kind, long id)
    {
        var context = new AssemblyLoadContext(null, isCollectible: true);
        Type type = context.LoadFromAssemblyPath(typeof(Guest).Assembly.Location).GetType(nameof(Guest));
        object instance = type.GetMethod(nameof(Guest.Create)).CreateDelegate<Func<int, long, object>>()(kind, id);
        context.Unload();
        Mortals.Expect(context);
        return (instance, id, new WeakReference(type));
    }

    static void Verify((object Instance, long Id, WeakReference Type) guest)
    {
        if (guest.Instance == null)
            return;
        Check.That(guest.Type.IsAlive, "an instance keeps its assembly loaded");
        object speaker = guest.Instance is System.Collections.IList list ? list[0] : guest.Instance;
        string said = speaker.ToString();
        Check.That(said == $"{guest.Id} {guest.Id} {guest.Id}", $"a collectible type keeps its statics: '{said}' for {guest.Id}");
    }

    public override void Finish() => Array.ForEach(guests, Verify);
}

sealed class DynamicMethods(Store store) : Exercise(store)
{
    readonly (Func<string> Method, long Id)[] methods = new (Func<string>, long)[8];

    public override int Rarity => 400;

    public override void Step()
    {
        ref var entry = ref Any(methods);
        Check.That(entry.Method == null || entry.Method() == $"{entry.Id}", "a dynamic method keeps its literal");
        entry.Id = random.NextInt64();
        var method = new DynamicMethod("Literal", typeof(string), []);
        ILGenerator code = method.GetILGenerator();
        code.Emit(OpCodes.Ldstr, $"{entry.Id}");
        code.Emit(OpCodes.Ret);
        entry.Method = method.CreateDelegate<Func<string>>();
        Mortals.Expect(method);
    }
}

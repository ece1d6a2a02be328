// One object for each way of being held, of a type that is named for it.
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Shop;

sealed class InGenericStatic;

sealed class InProperty;

sealed class InStruct;

sealed class InWeakTable;

sealed class InHandle;

sealed class InCollectibleType;

sealed class InThreadStatic;

sealed class Größe;

sealed class Outer<T>
{
    public sealed class Inner<U>;
}

static class Pool<T>
{
    public static T Spare;
}

static class Oddities
{
    struct Pair
    {
        public long Number;
        public InStruct Second;
    }

    static Pair pair;
    static InProperty Current { get; set; }
    static readonly object key = new();
    static readonly ConditionalWeakTable<object, InWeakTable> table = [];
    static object[] others;
    [ThreadStatic] static object theirs;
    [ThreadStatic] static InThreadStatic mine;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Plant()
    {
        Pool<InGenericStatic>.Spare = new();
        Current = new();
        (theirs, mine) = (new(), new());
        pair = new Pair { Number = 1, Second = new() };
        table.Add(key, new());
        GCHandle.Alloc(new InHandle());
        others = [new Größe(), new Outer<int[,]>.Inner<List<Größe[]>>[1], EmitHolder(new InCollectibleType())];
    }

    static object EmitHolder(object kept)
    {
        TypeBuilder builder = AssemblyBuilder.DefineDynamicAssembly(new("Emitted"), AssemblyBuilderAccess.RunAndCollect)
            .DefineDynamicModule("Emitted").DefineType("Emitted.Holder");
        builder.DefineField("Kept", typeof(object), FieldAttributes.Public);
        object holder = Activator.CreateInstance(builder.CreateType());
        holder.GetType().GetField("Kept").SetValue(holder, kept);
        return holder;
    }
}

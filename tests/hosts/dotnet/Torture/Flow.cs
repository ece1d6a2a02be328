// References that are held by the runtime's own machinery: monitors, tasks, exceptions and threads.
using System.Runtime.CompilerServices;

sealed class Locks(Store store) : Exercise(store)
{
    sealed class Account
    {
        public long Credit, Debit;
    }

    static readonly Account[] contended = [new(), new(), new()];
    readonly (Cell Cell, int Hash)[] held = new (Cell, int)[60];

    public override int Rarity => 8;

    public override void Step()
    {
        // A lock and a hash code do not both fit in the header, so these cells get sync blocks.
        ref var entry = ref Any(held);
        Release(entry);
        Cell cell = store.Take().Cell;
        Monitor.Enter(cell);
        entry = (cell, RuntimeHelpers.GetHashCode(cell));

        Account account = Any(contended);
        lock (account)
        {
            Check.That(account.Credit++ == account.Debit, "a lock excludes other threads");
            store.Churn();
            account.Debit++;
        }
        if (random.Next(50) == 0)
            Any(contended) = new Account();
    }

    void Release((Cell Cell, int Hash) entry)
    {
        if (entry.Cell == null)
            return;
        Check.That(RuntimeHelpers.GetHashCode(entry.Cell) == entry.Hash, "a sync block keeps its hash code");
        Monitor.Exit(entry.Cell); // throws unless this thread holds it
        store.Trade(new Slot(entry.Cell));
    }

    public override void Finish() => Array.ForEach(held, Release);
}

sealed class Tasks(Store store) : Exercise(store)
{
    static readonly AsyncLocal<Slot> ambient = new();
    readonly Task<Slot>[] running = new Task<Slot>[16];

    public override int Rarity => 30;

    static async Task<Slot> Carry(Slot slot, int depth)
    {
        ambient.Value = slot;
        await Task.Yield();
        if (depth > 0)
            (await Carry(new Slot(new Cell(Random.Shared)), depth - 1)).Verify();
        Check.That(ambient.Value.Cell == slot.Cell, "an async local keeps its value");
        return slot;
    }

    public override void Step()
    {
        ref Task<Slot> task = ref Any(running);
        if (task != null)
            store.Trade(task.Result);
        task = Carry(store.Fresh(), random.Next(4));
    }

    public override void Finish() => Array.ForEach(running, task => task?.Result.Verify());
}

sealed class Exceptions(Store store) : Exercise(store)
{
    sealed class Thrown(Slot slot) : Exception
    {
        public readonly Slot Slot = slot;
    }

    public override int Rarity => 60;

    public override void Step()
    {
        try
        {
            Descend(random.Next(6));
        }
        catch (Thrown thrown) when (Filter(thrown))
        {
            store.Churn();
            Check.That(thrown.StackTrace.Contains(nameof(Descend)), "an exception keeps its trace");
            store.Trade(thrown.Slot);
        }
    }

    bool Filter(Thrown thrown)
    {
        store.Churn();
        return thrown.Slot.Cell.Id == thrown.Slot.Id;
    }

    void Descend(int depth)
    {
        Slot local = store.Take();
        try
        {
            if (depth > 0)
                Descend(depth - 1);
            default(Slot).Cell.Verify(0); // a hardware fault
        }
        catch (NullReferenceException)
        {
            throw new Thrown(store.Take());
        }
        finally
        {
            store.Churn();
            store.Trade(local);
        }
    }
}

sealed class ShortThreads(Store store) : Exercise(store)
{
    public override int Rarity => 500;

    public override void Step()
    {
        var thread = new Thread(store.Churn);
        thread.Start();
        thread.Join();
    }
}

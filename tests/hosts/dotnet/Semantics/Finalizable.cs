sealed class Finalizable(Action<Finalizable> finalize, Link referent = null)
{
    public Link Referent => referent;

    ~Finalizable() => finalize(this);

    public static Watched Dead(Action<Finalizable> finalize) => new Watched(() => new Finalizable(finalize)).Drop();

    /// <summary>Returns once the finalizer thread has come to <paramref name="block"/>.</summary>
    public static void BlockTheThread(Action block)
    {
        var entered = new ManualResetEventSlim();
        Dead(_ =>
        {
            entered.Set();
            block();
        });
        GC.Collect();
        That(entered.Wait(Patience));
    }
}

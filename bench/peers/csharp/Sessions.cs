// sessions: a service's request path. Each worker passes JSON requests through a channel to asynchronous handlers,
// which keep shopping carts for a bounded number of sessions and answer in JSON. Nearly everything dies within a
// request; a session lives until it is among the oldest.
using System.Collections.Concurrent;
using System.Text.Json;
using System.Threading.Channels;

sealed class Sessions(int capacity)
{
    sealed record Line(string Product, int Quantity, decimal Price);
    sealed record Request(string Session, string Action, List<Line> Lines, Dictionary<string, string> Headers);
    sealed record Cart(string Session, List<Line> Lines, string Agent);
    sealed record Reply(string Session, decimal Total, IEnumerable<string> Products);

    const int MaxLines = 12;

    readonly ConcurrentDictionary<string, Cart> carts = new();
    readonly Queue<string> byAge = [];

    public static void Work(Run run, int index)
    {
        var service = new Sessions(run.Sized(500, 40_000) / run.Threads);
        run.Report(service.Serve(run.Sized(2000, 200_000) / run.Threads, Seed(index)).Result, allocations: 0);
    }

    async Task<ulong> Serve(int requestCount, ulong generator)
    {
        var channel = Channel.CreateUnbounded<byte[]>();
        ulong checksum = 0;
        for (int number = 1; number <= requestCount; number++)
        {
            await channel.Writer.WriteAsync(NewRequest(NextRandom(ref generator)));
            while ((number % 32 == 0 || number == requestCount) && channel.Reader.TryRead(out byte[] body))
                checksum = Mix(checksum, (ulong)(await Handle(body)).Length);
        }
        return checksum;
    }

    byte[] NewRequest(ulong random) => JsonSerializer.SerializeToUtf8Bytes(new Request(
        $"session-{HighHalfBelow(random, 2 * capacity):x8}",
        random % 8 == 0 ? "empty" : "add",
        [.. Enumerable.Range(1, 1 + (int)(random % 3)).Select(i => new Line($"item {(random >> 8 * i) % 5000}", i, i * 1.25m))],
        new() { ["User-Agent"] = $"browser/{random % 97}", ["Accept"] = "application/json" }));

    async Task<string> Handle(byte[] body)
    {
        Request request = await JsonSerializer.DeserializeAsync<Request>(new MemoryStream(body));
        IEnumerable<Line> kept = carts.TryGetValue(request.Session, out Cart old) && request.Action == "add" ? old.Lines : [];
        Cart cart = carts[request.Session] =
            new Cart(request.Session, [.. kept.Concat(request.Lines).TakeLast(MaxLines)], request.Headers["User-Agent"]);
        if (old == null)
            byAge.Enqueue(cart.Session);
        if (byAge.Count > capacity)
            carts.TryRemove(byAge.Dequeue(), out _);
        return JsonSerializer.Serialize(new Reply(
            cart.Session, cart.Lines.Sum(line => line.Quantity * line.Price), cart.Lines.Select(line => line.Product).Distinct()));
    }
}

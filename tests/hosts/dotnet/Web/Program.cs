// A web server on a free loopback port, whose address it prints. It keeps a bounded cache of orders, and answers
// with status 500 if one has changed.
using System.Collections.Concurrent;
using System.Text.Json;

const int CacheEntries = 20_000;

var builder = WebApplication.CreateSlimBuilder();
builder.Logging.ClearProviders().AddConsole(options => options.LogToStandardErrorThreshold = LogLevel.Trace);
builder.Logging.SetMinimumLevel(LogLevel.Error);
builder.WebHost.UseUrls("http://127.0.0.1:0");
var app = builder.Build();
var cache = new ConcurrentDictionary<int, Order>();

app.MapGet("/configuration", GC.GetConfigurationVariables);
app.MapGet("/order", async () =>
{
    int id = Random.Shared.Next(CacheEntries);
    Order order = cache.GetOrAdd(id, Order.Create);
    await Task.Yield();
    order.Verify(id);
    if (Random.Shared.Next(4) == 0)
        cache[id] = JsonSerializer.Deserialize<Order>(JsonSerializer.Serialize(order));
    return order;
});

await app.StartAsync();
Console.WriteLine(app.Urls.Single());
await app.WaitForShutdownAsync();

sealed record Line(string Product, int Quantity);

sealed record Order(int Id, List<Line> Lines, byte[] Attachment)
{
    /// One in 500 has an attachment that is a large object.
    public static Order Create(int id)
    {
        var attachment = new byte[id % 500 == 0 ? 100_000 : id % 1000];
        Array.Fill(attachment, (byte)id);
        return new Order(id, [.. Enumerable.Range(0, id % 16).Select(i => new Line($"product {id}-{i}", i))], attachment);
    }

    public void Verify(int id)
    {
        Order expected = Create(id);
        if (Id != id || !Lines.SequenceEqual(expected.Lines) || !Attachment.SequenceEqual(expected.Attachment))
            throw new InvalidDataException($"order {id} has changed");
    }
}

// A web service with a large MemoryCache that never stops changing, on a free loopback port. It prints its address
// once the cache is full. Usage: CachedService [ENTRIES]
using Microsoft.Extensions.Caching.Memory;

const int ReadsPerRequest = 16, WritesPerRequest = 8;
int entries = args.Length > 0 ? int.Parse(args[0]) : 500_000;

var builder = WebApplication.CreateSlimBuilder();
builder.Logging.ClearProviders();
builder.WebHost.UseUrls("http://127.0.0.1:0");
var app = builder.Build();
var cache = new MemoryCache(new MemoryCacheOptions());
var lifetime = TimeSpan.FromHours(1);
for (int id = 0; id < entries; id++)
    cache.Set(id, Customer.Load(id), lifetime);

app.MapGet("/collections", () => GC.CollectionCount(2));
app.MapGet("/page", () =>
{
    var page = new List<Summary>();
    for (int i = 0; i < ReadsPerRequest; i++)
    {
        int id = Random.Shared.Next(entries);
        page.Add(cache.Get<Customer>(id).Summarize(id));
        if (i < WritesPerRequest)
            cache.Set(id, Customer.Load(id), lifetime);
    }
    return page;
});

await app.StartAsync();
Console.WriteLine(app.Urls.Single());
await app.WaitForShutdownAsync();

sealed record Purchase(string Product, decimal Price);

sealed record Summary(string Name, decimal Total);

sealed record Customer(int Id, string Name, List<Purchase> Purchases, byte[] Picture)
{
    public static Customer Load(int id) => new(
        id,
        $"customer {id}",
        [.. Enumerable.Range(0, 1 + id % 6).Select(i => new Purchase($"product {id % 1000}-{i}", i))],
        new byte[100 + id % 500]);

    public Summary Summarize(int expectedId) =>
        Id == expectedId
            ? new Summary(Name, Purchases.Sum(purchase => purchase.Price))
            : throw new InvalidDataException($"customer {expectedId} has changed");
}

// A web service with a large MemoryCache that never stops changing. It listens only once the cache is full.
// Usage: CachedService [--urls URL] [--entries COUNT]    (default: http://localhost:5000, 500000)
using Microsoft.Extensions.Caching.Memory;

const int ReadsPerRequest = 16, WritesPerRequest = 8;

var builder = WebApplication.CreateSlimBuilder(args);
int entries = builder.Configuration.GetValue("entries", 500_000);
builder.Logging.ClearProviders();
var app = builder.Build();
var cache = new MemoryCache(new MemoryCacheOptions());
var lifetime = TimeSpan.FromHours(1);
for (int id = 0; id < entries; id++)
    cache.Set(id, Customer.Load(id), lifetime);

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

app.Run();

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

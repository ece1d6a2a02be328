// A web service on a free loopback port, whose address it prints. Each request for /visit leaves a session in a
// static list, and the service ends at its first OutOfMemoryException.
using Shop;

var builder = WebApplication.CreateSlimBuilder();
builder.Logging.ClearProviders();
builder.WebHost.UseUrls("http://127.0.0.1:0");
var app = builder.Build();
AppDomain.CurrentDomain.FirstChanceException += (_, thrown) =>
{
    if (thrown.Exception is OutOfMemoryException)
        Environment.FailFast("out of memory");
};

app.MapGet("/visit", () =>
{
    lock (Audit.Sessions)
        Audit.Sessions.Add(new Session());
    return "welcome";
});

Oddities.Plant();
await app.StartAsync();
Console.WriteLine(app.Urls.Single());
await app.WaitForShutdownAsync();

namespace Shop
{
    static class Audit
    {
        public static readonly List<Session> Sessions = [];
    }

    abstract class Visit
    {
        public readonly byte[] Transcript = new byte[20_000];
    }

    sealed class Session : Visit
    {
        public readonly byte[] Token = new byte[16];
    }
}

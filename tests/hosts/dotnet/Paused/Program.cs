// A service whose collections are known: five of gen2 at its start, and one at each of its 3rd to 5th requests. For
// those three it adds a line of JSON to a file, with how long they took by the runtime's count and by a stopwatch.
// Usage: Paused PORT FILE
using System.Diagnostics;
using System.Net;
using System.Net.Sockets;
using System.Runtime;

var kept = Enumerable.Range(0, 200_000).Select(_ => new object[1]).ToArray();
for (int i = 0; i < 5; i++)
    GC.Collect();
var pausedBefore = GC.GetTotalPauseDuration();
var stopwatch = new Stopwatch();
var listener = new TcpListener(IPAddress.Loopback, int.Parse(args[0]));
listener.Start();
var request = new byte[4096];
for (int number = 1; ;)
{
    using var client = listener.AcceptSocket();
    try
    {
        for (; client.Receive(request) > 0; number++)
        {
            if (number is >= 3 and <= 5)
                Collect(number == 5);
            Thread.Sleep(5);
            client.Send("HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"u8);
        }
    }
    catch (SocketException)
    {
        // wrk hangs up with a request under way.
    }
    GC.KeepAlive(kept);
}

void Collect(bool isLast)
{
    stopwatch.Start();
    GC.Collect();
    stopwatch.Stop();
    if (!isLast)
        return;
    string collector = GC.GetConfigurationVariables().ContainsKey("HarrowVersion") ? "" : "dotnet-";
    File.AppendAllText(args[1], $$"""
        {"configuration": "{{collector}}{{(GCSettings.IsServerGC ? "server" : "workstation")}}",
         "paused_ms": {{(GC.GetTotalPauseDuration() - pausedBefore).TotalMilliseconds}},
         "elapsed_ms": {{stopwatch.Elapsed.TotalMilliseconds}}}
        """);
}

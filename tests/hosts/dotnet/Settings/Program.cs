// Prints what the collector says of its configuration, as one JSON object.
using System.Runtime;
using System.Text.Json;

GC.Collect();
Console.WriteLine(JsonSerializer.Serialize(new Dictionary<string, object>(GC.GetConfigurationVariables())
{
    ["IsServerGC"] = GCSettings.IsServerGC,
    ["Arguments"] = args,
}));
return args.Length;

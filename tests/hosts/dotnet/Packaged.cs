// The program of package_test.sh. It prints the name of its collector, unless its first argument asks for more.
using System;
using System.IO;
using System.Linq;
using System.Runtime.InteropServices;
using System.Text.Json;

var settings = GC.GetConfigurationVariables();
switch (args.FirstOrDefault())
{
    case "settings":
        Console.WriteLine(JsonSerializer.Serialize(settings));
        break;
    case "socket":
        Console.WriteLine(Directory.GetFiles((string)settings["ControlDirectory"], $"{Environment.ProcessId}*").Length == 1);
        break;
    case "load": // the libraries named, and lists every file that is then mapped
        foreach (string name in args[1..])
            NativeLibrary.Load(name);
        foreach (string line in File.ReadLines("/proc/self/maps").Where(line => line.Contains('/')))
            Console.WriteLine(line[line.IndexOf('/')..]);
        break;
    default:
        Console.Write(settings.ContainsKey("HarrowVersion") ? "harrow" : "stock");
        break;
}

// Usage: Semantics.dll stock|harrow workstation|server NAME
// Runs the cases in the namespace, class or method NAME. A case is a public static method of a class in a namespace.
using System.Diagnostics;
using System.Reflection;

/// <summary>The case gets a fresh process, with these NAME=VALUE variables.</summary>
[AttributeUsage(AttributeTargets.Method)]
sealed class AloneAttribute(params string[] variables) : Attribute
{
    public string[] Variables => OnHarrow || OnStock == null ? variables : [.. variables, OnStock];

    /// <summary>One more, for the stock collector only.</summary>
    public string OnStock { get; set; }
}

static class Runner
{
    const string InThisProcess = "--in-this-process";
    static string[] expectedCollector;

    static int Main(string[] args)
    {
        expectedCollector = args[..2];
        Equal(args[0], OnHarrow ? "harrow" : "stock");
        Equal(args[1] == "server" && Environment.ProcessorCount > 1, InServerMode);
        Equal(InServerMode, GCSettings.IsServerGC);

        bool isChild = args[^1] == InThisProcess;
        var cases = CasesIn(args[2]);
        That(cases.Count > 0);
        int failures = 0;
        foreach (var method in cases)
        {
            if (!isChild && method.GetCustomAttribute<AloneAttribute>() is { } alone)
                failures += PassesAlone(NameOf(method), alone.Variables) ? 0 : 1;
            else
                failures += Passes(method) ? 0 : 1;
        }
        if (!isChild)
            Console.WriteLine($"{args[0]}, {args[1]}: {cases.Count - failures} of {cases.Count} cases passed");
        return failures == 0 ? 0 : 1;
    }

    public static string NameOf(MethodInfo method) => $"{method.DeclaringType.FullName}.{method.Name}";

    static List<MethodInfo> CasesIn(string name) =>
    [
        .. from type in typeof(Runner).Assembly.GetTypes()
           where type.Namespace != null && !type.IsNested
           from method in type.GetMethods(BindingFlags.Public | BindingFlags.Static)
           where $"{NameOf(method)}.".StartsWith($"{name}.", StringComparison.Ordinal)
           select method
    ];

    static bool Passes(MethodInfo method)
    {
        var run = method.CreateDelegate<Action>();
        CollectAndFinalize();
        GC.Collect();
        try
        {
            run();
            return true;
        }
        catch (Exception exception)
        {
            string report = exception is CheckFailed ? exception.Message : exception.ToString();
            Console.Error.WriteLine($"FAIL {NameOf(method)}: {report}");
            return false;
        }
    }

    static bool PassesAlone(string name, string[] variables)
    {
        var command = CommandFor(name);
        foreach (string[] parts in variables.Select(variable => variable.Split('=')))
            command.Environment[parts[0]] = parts[1];
        using var child = Process.Start(command);
        child.WaitForExit();
        if (child.ExitCode > 1)
            Console.Error.WriteLine($"FAIL {name}: exit status {child.ExitCode}");
        return child.ExitCode == 0;
    }

    /// <summary>The child inherits the choice of collector, and checks it again.</summary>
    public static ProcessStartInfo CommandFor(string name) =>
        new(Environment.ProcessPath, [typeof(Runner).Assembly.Location, .. expectedCollector, name, InThisProcess]);
}

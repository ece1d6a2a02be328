// formulas: a small compiler. Each worker parses modules of formulas into immutable trees, binds their names in
// immutable scopes, folds constants and prints code. The last few modules stay loaded, as in an editor.
using System.Collections.Immutable;
using System.Text;

sealed class Formulas(ulong generator)
{
    abstract record Node;
    sealed record Number(long Value) : Node;
    sealed record Name(string Text) : Node;
    sealed record Call(string Operator, ImmutableArray<Node> Arguments) : Node;
    sealed record Definition(string Name, Node Syntax, Node Folded, ImmutableDictionary<string, Node> Scope);

    const int FormulasPerModule = 1000, LoadedModules = 12;

    public static void Work(Run run, int index)
    {
        var compiler = new Formulas(Seed(index));
        var loaded = new Queue<List<Definition>>();
        ulong checksum = 0;
        for (int module = 0; module < run.Sized(4, 140) / run.Threads; module++)
        {
            List<Definition> definitions = Compile(compiler.WriteModule());
            loaded.Enqueue(definitions);
            if (loaded.Count > LoadedModules)
                loaded.Dequeue();
            checksum = Mix(checksum, (ulong)string.Join('\n', definitions.SelectMany(each => Emit(each.Folded))).Length);
        }
        run.Report(checksum, allocations: 0);
    }

    int Draw(int bound) => HighHalfBelow(NextRandom(ref generator), bound);

    string WriteModule()
    {
        var source = new StringBuilder();
        for (int number = 0; number < FormulasPerModule; number++)
            source.Append($"value{number} {WriteFormula(4, number)}\n");
        return source.ToString();
    }

    string WriteFormula(int depth, int known) => (depth == 0 ? Draw(2) : Draw(8)) switch
    {
        0 when known > 0 => $"value{Draw(known)}",
        0 or 1 => Draw(100).ToString(),
        int kind => $"( {(kind % 2 == 0 ? "sum" : "max")} {WriteFormula(depth - 1, known)} {WriteFormula(depth - 1, known)} )",
    };

    static List<Definition> Compile(string source)
    {
        var scope = ImmutableDictionary<string, Node>.Empty;
        List<Definition> definitions = [];
        foreach (string line in source.Split('\n', StringSplitOptions.RemoveEmptyEntries))
        {
            var tokens = new Queue<string>(line.Split(' '));
            string name = tokens.Dequeue();
            Node syntax = Parse(tokens), folded = Fold(syntax, scope);
            definitions.Add(new Definition(name, syntax, folded, scope));
            if (definitions.Count % 2 == 0 && folded is Number)
                scope = scope.Add(name, folded);
        }
        return definitions;
    }

    static Node Parse(Queue<string> tokens)
    {
        string token = tokens.Dequeue();
        if (token != "(")
            return long.TryParse(token, out long value) ? new Number(value) : new Name(token);
        string name = tokens.Dequeue();
        var arguments = ImmutableArray.CreateBuilder<Node>();
        while (tokens.Peek() != ")")
            arguments.Add(Parse(tokens));
        tokens.Dequeue();
        return new Call(name, arguments.ToImmutable());
    }

    static Node Fold(Node node, ImmutableDictionary<string, Node> scope)
    {
        if (node is not Call call)
            return node is Name name ? scope.GetValueOrDefault(name.Text, node) : node;
        ImmutableArray<Node> arguments = [.. call.Arguments.Select(argument => Fold(argument, scope))];
        if (!arguments.All(argument => argument is Number))
            return call with { Arguments = arguments };
        var values = arguments.Cast<Number>().Select(number => number.Value);
        return new Number((call.Operator == "sum" ? values.Sum() : values.Max()) % 1000);
    }

    static IEnumerable<string> Emit(Node node) => node switch
    {
        Call call => call.Arguments.SelectMany(Emit).Append($"call {call.Operator} {call.Arguments.Length}"),
        Name name => [$"load {name.Text}"],
        _ => [$"push {((Number)node).Value}"],
    };
}

// Assertions. None allocates unless it fails, so they do not disturb what they measure.
sealed class CheckFailed(int line, string problem) : Exception($"line {line}: {problem}");

static class Checks
{
    /// <summary>For what must happen, however busy the machine.</summary>
    public static readonly TimeSpan Patience = TimeSpan.FromSeconds(60);

    /// <summary>For what must not happen.</summary>
    public static readonly TimeSpan Moment = TimeSpan.FromMilliseconds(100);

    public static void That(bool condition, [CallerArgumentExpression(nameof(condition))] string text = null,
        [CallerLineNumber] int line = 0)
    {
        if (!condition)
            throw new CheckFailed(line, $"not true: {text}");
    }

    public static void Equal<T>(T expected, T actual, [CallerArgumentExpression(nameof(actual))] string text = null,
        [CallerLineNumber] int line = 0)
    {
        if (!EqualityComparer<T>.Default.Equals(expected, actual))
            throw new CheckFailed(line, $"{text} is {actual}, not {expected}");
    }

    public static void Between(double least, double most, double actual,
        [CallerArgumentExpression(nameof(actual))] string text = null, [CallerLineNumber] int line = 0)
    {
        if (!(least <= actual && actual <= most))
            throw new CheckFailed(line, $"{text} is {actual}, not from {least} to {most}");
    }

    public static void AtLeast(double least, double actual,
        [CallerArgumentExpression(nameof(actual))] string text = null, [CallerLineNumber] int line = 0) =>
        Between(least, double.PositiveInfinity, actual, text, line);

    public static T Throws<T>(Action action, [CallerLineNumber] int line = 0) where T : Exception
    {
        try
        {
            action();
        }
        catch (T exception)
        {
            return exception;
        }
        throw new CheckFailed(line, $"no {typeof(T).Name}");
    }
}

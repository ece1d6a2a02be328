// visits: a batch job. Each worker reads hours of a web server's log with a regular expression, sorts the hits, cuts
// them into visits and sums those up. An hour's hits all live until it is done, and then all die.
using System.Text.RegularExpressions;

static class Visits
{
    sealed record Hit(string Client, int Second, string[] Path, int Status, long Bytes);

    const int Hours = 4, SecondsPerHour = 3600;

    static readonly Regex LogLine = new("""^(\S+) \[(\d+)\] "GET (\S+)" (\d{3}) (\d+)$""", RegexOptions.Compiled);

    public static void Work(Run run, int index)
    {
        ulong checksum = 0;
        var pages = new SortedDictionary<string, long>(StringComparer.Ordinal);
        for (int hour = 0; hour < Hours; hour++)
        {
            var hits = WriteLog(run.Sized(400, 120_000) / run.Threads, Seed(index) * Hours + (ulong)hour).Select(Parse).ToList();
            var visits = hits.OrderBy(hit => hit.Second).GroupBy(hit => hit.Client)
                .Select(visit => string.Join(" > ", visit.Where(hit => hit.Status == 200).Select(hit => hit.Path[^1])));
            checksum = Mix(checksum, (ulong)visits.Distinct().Sum(visit => visit.Length));
            foreach (var page in hits.GroupBy(hit => string.Join('/', hit.Path)))
                pages[page.Key] = pages.GetValueOrDefault(page.Key) + page.Sum(hit => hit.Bytes);
        }
        run.Report(pages.Values.Aggregate(checksum, (sum, bytes) => Mix(sum, (ulong)bytes)), allocations: 0);
    }

    static IEnumerable<string> WriteLog(int lineCount, ulong generator)
    {
        for (int line = 0; line < lineCount; line++)
        {
            ulong random = NextRandom(ref generator);
            yield return $"client{HighHalfBelow(random, lineCount / 6)} [{LowHalfBelow(random, SecondsPerHour)}] " +
                $"\"GET /shop/aisle{random % 20}/page{random % 4001}\" {(random % 16 == 0 ? 404 : 200)} {random % 50_000}";
        }
    }

    static Hit Parse(string line)
    {
        GroupCollection fields = LogLine.Match(line).Groups;
        return new Hit(fields[1].Value, int.Parse(fields[2].Value), fields[3].Value.Split('/'), int.Parse(fields[4].Value),
            long.Parse(fields[5].Value));
    }
}

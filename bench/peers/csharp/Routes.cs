// routes: each worker finds journeys on a grid of roads with a priority queue, and keeps the latest answers in a
// list. Kept out of tuning: see docs/performance.md.
using System.Collections.Immutable;

sealed class Routes
{
    sealed record Place(int X, int Y);
    sealed record Road(Place To, int Minutes);
    sealed record Journey(ImmutableStack<Place> Places, int Minutes);

    const int Reach = 12, CachedJourneys = 4000;

    readonly Dictionary<Place, List<Road>> roads = [];

    Routes(int side, ulong generator)
    {
        for (int number = 0; number < side * side; number++)
        {
            var (x, y) = int.DivRem(number, side);
            Place[] neighbours = [new(x - 1, y), new(x + 1, y), new(x, y - 1), new(x, y + 1)];
            roads[new Place(x, y)] = [.. neighbours.Where(place => place.X >= 0 && place.X < side && place.Y >= 0 && place.Y < side)
                .Select(place => new Road(place, 1 + HighHalfBelow(NextRandom(ref generator), 9)))];
        }
    }

    public static void Work(Run run, int index)
    {
        ulong generator = Seed(index), checksum = 0;
        int side = run.Sized(30, 250);
        var map = new Routes(side, generator);
        var latest = new LinkedList<Journey>();
        for (int query = 0; query < run.Sized(40, 24_000) / run.Threads; query++)
        {
            ulong random = NextRandom(ref generator);
            var from = new Place(HighHalfBelow(random, side - Reach), LowHalfBelow(random, side - Reach));
            latest.AddLast(map.Find(from, new Place(from.X + (int)(random % Reach), from.Y + Reach - 1)));
            checksum = Mix(checksum, (ulong)latest.Last.Value.Minutes);
            if (latest.Count > CachedJourneys)
                latest.RemoveFirst();
        }
        run.Report(checksum, allocations: 0);
    }

    Journey Find(Place from, Place to)
    {
        HashSet<Place> settled = [];
        var frontier = new PriorityQueue<Journey, int>([(new Journey([from], 0), 0)]);
        while (true)
        {
            Journey journey = frontier.Dequeue();
            Place place = journey.Places.Peek();
            if (place == to)
                return journey;
            if (!settled.Add(place))
                continue;
            foreach (Road road in roads[place].Where(road => !settled.Contains(road.To)))
                frontier.Enqueue(new Journey(journey.Places.Push(road.To), journey.Minutes + road.Minutes), journey.Minutes + road.Minutes);
        }
    }
}

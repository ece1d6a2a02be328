// orders: ordinary C#, written with no thought for the collector. Each worker is a shop that parses a day's orders
// from text, keeps four weeks of them, indexes them in dictionaries and reports on them with LINQ. Most strings die
// within a line, groupings within a report, orders after four weeks, and customers when they stop ordering.
using System.Text;

sealed class Orders
{
    const int Days = 84, KeptDays = 28, DaysPerWeek = 7, ProductCount = 2000, ReportRows = 50;

    static readonly string[] Regions = ["north", "south", "east", "west", "coast", "hills", "islands", "abroad"];
    static readonly string[] Words =
        ["Leave", "at", "the", "back", "door", "Gift", "wrap", "please", "fragile", "Call", "before", "noon", "urgent"];

    sealed record Product(string Code, string Category, decimal Price);
    sealed record Item(Product Product, int Quantity)
    {
        public decimal Total => Product.Price * Quantity;
    }
    sealed record Order(string Id, Customer Customer, List<Item> Items, string Note);
    sealed class Customer(string email, string region)
    {
        public string Email => email;
        public string Region => region;
        public List<Order> History { get; } = [];
        public string LastReceipt { get; set; }
    }

    readonly Dictionary<string, Product> products;
    readonly Dictionary<string, Customer> customers = [];
    readonly Dictionary<string, Order> ordersById = [];
    readonly Queue<List<Order>> keptDays = [];
    readonly int ordersPerDay;
    ulong generator, checksum;

    Orders(int ordersPerDay, ulong seed)
    {
        this.ordersPerDay = ordersPerDay;
        generator = seed;
        products = Enumerable.Range(0, ProductCount)
            .Select(number => new Product($"P{number:D5}", $"aisle {number % 40}", (99 + Draw(9900)) / 100m))
            .ToDictionary(product => product.Code);
    }

    public static void Work(Run run, int index)
    {
        var shop = new Orders(run.Sized(60, 1600) / run.Threads, Seed(index));
        for (int day = 1; day <= Days; day++)
            shop.Trade(day);
        run.Report(shop.checksum, allocations: 0); // the libraries decide how many there are
    }

    void Trade(int day)
    {
        List<Order> orders = [.. WriteFeed(day).Split('\n', StringSplitOptions.RemoveEmptyEntries).Select(Parse)];
        orders.ForEach(Accept);
        keptDays.Enqueue(orders);
        if (keptDays.Count > KeptDays)
            keptDays.Dequeue().ForEach(Archive);

        Publish(SalesReport(orders));
        Publish(NotesReport(orders));
        if (day % DaysPerWeek == 0)
            Publish(CustomersReport());
    }

    int Draw(int bound) => HighHalfBelow(NextRandom(ref generator), bound);

    // Low numbers come up more often, as regular customers and popular products do.
    int DrawSkewed(int bound) => Draw(Draw(bound) + 1);

    string WriteFeed(int day)
    {
        var feed = new StringBuilder();
        for (int number = 0; number < ordersPerDay; number++)
        {
            int customer = DrawSkewed(ordersPerDay * KeptDays);
            var items = Enumerable.Range(0, 1 + Draw(5)).Select(_ => $"P{DrawSkewed(ProductCount):D5}x{1 + Draw(4)}");
            var note = Enumerable.Range(0, Draw(7)).Select(_ => Words[Draw(Words.Length)]);
            feed.Append($"{day}-{number}; Customer{customer}@Example.org; {Regions[customer % Regions.Length]}; ")
                .AppendJoin(',', items).Append("; ").AppendJoin(' ', note).Append('\n');
        }
        return feed.ToString();
    }

    Order Parse(string line)
    {
        string[] fields = line.Split(';', StringSplitOptions.TrimEntries);
        string email = fields[1].ToLowerInvariant();
        if (!customers.TryGetValue(email, out Customer customer))
            customers[email] = customer = new Customer(email, fields[2]);
        var items = fields[3].Split(',').Select(item => item.Split('x'))
            .Select(parts => new Item(products[parts[0]], int.Parse(parts[1])));
        return new Order(fields[0], customer, items.ToList(), fields[4]);
    }

    void Accept(Order order)
    {
        ordersById.Add(order.Id, order);
        order.Customer.History.Add(order);
        var lines = order.Items.Select(item => $"{item.Quantity} of {item.Product.Code}: {item.Total:F2}");
        order.Customer.LastReceipt = $"Order {order.Id}\n" + string.Join('\n', lines);
    }

    void Archive(Order order)
    {
        ordersById.Remove(order.Id);
        order.Customer.History.RemoveAll(other => other.Id == order.Id);
        if (order.Customer.History.Count == 0)
            customers.Remove(order.Customer.Email);
    }

    static IEnumerable<string> SalesReport(List<Order> orders) =>
        from order in orders
        from item in order.Items
        group item by (order.Customer.Region, item.Product.Category) into sales
        let total = sales.Sum(item => item.Total)
        orderby total descending
        select $"{sales.Key.Region}, {sales.Key.Category}: {total:F2} from {sales.DistinctBy(item => item.Product.Code).Count()}";

    IEnumerable<string> NotesReport(List<Order> orders) => orders
        .SelectMany(order => order.Note.ToLowerInvariant().Split(' ').Distinct(), (order, word) => new { word, order.Id })
        .ToLookup(mention => mention.word, mention => mention.Id)
        .Select(ids => $"{ids.Key}: {ids.Count()}, last from {ordersById[ids.Last()].Customer.Email}")
        .Order(StringComparer.Ordinal);

    IEnumerable<string> CustomersReport() => customers.Values
        .Select(customer => new { customer, Items = customer.History.SelectMany(order => order.Items).ToList() })
        .OrderByDescending(row => row.Items.Sum(item => item.Total))
        .ThenBy(row => row.customer.Email, StringComparer.Ordinal)
        .Take(ReportRows)
        .Select(row => $"{row.customer.Email} likes {row.Items.MaxBy(item => item.Quantity).Product.Code}\n{row.customer.LastReceipt}");

    void Publish(IEnumerable<string> report) =>
        checksum = string.Join('\n', report).Aggregate(checksum, (sum, letter) => Mix(sum, letter));
}

// catalogs: each worker merges XML price lists into a catalog that it keeps as a document, and now and then publishes
// all of it as text. Kept out of tuning: see docs/performance.md.
using System.Xml.Linq;

static class Catalogs
{
    const int ProductsPerList = 500, ListsPerEdition = 40;

    public static void Work(Run run, int index)
    {
        ulong generator = Seed(index), checksum = 0;
        int productCount = run.Sized(1000, 50_000) / run.Threads;
        var catalog = new XElement("catalog");
        var products = new Dictionary<string, XElement>();
        for (int list = 1; list <= run.Sized(80, 1600) / run.Threads; list++)
        {
            foreach (XElement offer in XElement.Parse(WriteList(productCount, ref generator)).Elements())
            {
                string code = (string)offer.Attribute("code");
                if (!products.TryGetValue(code, out XElement product))
                    catalog.Add(products[code] = product = new XElement("product", new XAttribute("code", code)));
                product.ReplaceNodes(offer.Elements(), new XElement("was", (string)product.Element("price")));
            }
            if (list % ListsPerEdition == 0)
                checksum = Mix(checksum, (ulong)catalog.ToString(SaveOptions.DisableFormatting).Length);
        }
        run.Report(checksum, allocations: 0);
    }

    static string WriteList(int productCount, ref ulong generator)
    {
        var list = new XElement("list");
        for (int i = 0; i < ProductsPerList; i++)
        {
            ulong random = NextRandom(ref generator);
            list.Add(new XElement("offer", new XAttribute("code", $"P{HighHalfBelow(random, productCount)}"),
                new XElement("price", random % 10_000), new XElement("title", $"Model {random % 977} in size {random % 13}")));
        }
        return list.ToString();
    }
}

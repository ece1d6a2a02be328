"""Every link in the manual leads to a file, and to a heading of it; and the README leads to every page."""
import re
import unittest

from pages import PAGES, SOURCE


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for link in re.findall(r"\]\(([^)\s]+)\)", prose(page)):
        if "://" not in link:
            path, _, anchor = link.partition("#")
            yield link, (page.parent / path).resolve() if path else page, anchor


class Links(unittest.TestCase):
    def test_each_leads_somewhere(self):
        broken = [f"{page.name}: {link}" for page in PAGES for link, target, anchor in links(page)
                  if not target.exists() or (anchor and anchor not in anchors(target))]
        self.assertEqual(broken, [])

    def test_the_readme_lists_every_page(self):
        listed = {target for _, target, _ in links(SOURCE / "README.md")}
        self.assertEqual([page.name for page in SOURCE.glob("docs/*.md") if page.resolve() not in listed], [])


if __name__ == "__main__":
    unittest.main(argv=["links_test"])

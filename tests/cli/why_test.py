"""`harrow why`, on snapshots that are made up here."""
import collections
import gzip
import json
import os
import pathlib
import random
import subprocess
import unittest

import subjects

RELEASED = pathlib.Path(os.environ["SOURCE_DIR"]) / "tests/release/0.1.0-d1c7beb/outputs/list.heapsnapshot"
OBJECT, SYNTHETIC = 3, 9
ELEMENT, PROPERTY, WEAK = 1, 2, 6


class Heap:
    def __init__(self):
        self.nodes, self.strings = [], {}
        all_roots = self.add("(GC roots)", 0, self.add("", 0, kind=SYNTHETIC), kind=SYNTHETIC)
        self.stacks = self.add("(Stacks and registers)", 0, all_roots, kind=SYNTHETIC)
        self.statics = self.add("(Statics)", 0, all_roots, kind=SYNTHETIC)

    def string(self, text):
        return self.strings.setdefault(text, len(self.strings))

    def add(self, name, size, holder=None, field=None, kind=OBJECT):
        self.nodes.append((kind, self.string(name), size, []))
        if holder is not None:
            self.link(holder, len(self.nodes) - 1, field)
        return len(self.nodes) - 1

    def link(self, holder, node, field=None, kind=PROPERTY):
        edges = self.nodes[holder][3]
        edges.append((kind, self.string(field), 7 * node) if field else (ELEMENT, len(edges), 7 * node))

    def document(self):
        edges = [number for *_, own in self.nodes for edge in own for number in edge]
        header = {**json.loads(RELEASED.read_text())["snapshot"], "node_count": len(self.nodes),
                  "edge_count": len(edges) // 3}
        nodes = [number for index, (kind, name, size, own) in enumerate(self.nodes)
                 for number in (kind, name, 2 * index + 1, size, len(own), 0, 0)]
        return {"snapshot": header, "nodes": nodes, "edges": edges, "samples": [], "strings": list(self.strings)}


def shop():
    heap = Heap()
    heap.add("Bytes", 5000, heap.statics, "static Near.Buffer")
    owner = heap.add("Shop.Store", 32, heap.statics, "static Shop.Store.Instance")
    heap.add("Bytes", 10, heap.add("Shop.Order", 24, heap.add("List<Shop.Order>", 32, owner, "recent")), "note")
    leak = heap.add("List<Shop.Order>", 32, owner, "history")
    heap.link(heap.stacks, leak)
    for index in range(100):
        heap.add("Bytes", 1000, heap.add("Shop.Order", 24, leak, f"[{index}].value"), "note")
    return heap


def steps(answer):
    return [f"{step['field']}: {step['name']}" if "field" in step else step["name"] for step in answer["path"]]


class Why(subjects.TestCase):
    def save(self, content):
        path = self.folder() / "heap.heapsnapshot"
        content = content.document() if isinstance(content, Heap) else content
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return path

    def test_the_path_is_the_one_that_holds_most_and_starts_at_a_lasting_root(self):
        path = self.save(shop())
        answer = self.ask("why", path)
        self.assertEqual([answer[key] for key in ["type", "count", "bytes", "path_count"]], ["Bytes", 102, 105010, 100])
        self.assertEqual(steps(answer), ["(Statics)", "static Shop.Store.Instance", "Shop.Store",
                                         "history: List<Shop.Order>", "[0].value: Shop.Order", "note: Bytes"])
        self.assertRegex(self.harrow("why", path), r"(?s)105010 +97\.7% +102  Bytes\n.*100 of 102 objects, with 95% "
                                                   r".*\n  -> history: List<Shop.Order>\n")

    def test_a_stack_is_named_if_nothing_else_holds_the_object(self):
        heap = Heap()
        heap.link(heap.statics, heap.add("Local", 8, heap.stacks), "weak", WEAK)
        heap.link(heap.statics, heap.add("Ghost", 4), "weak", WEAK)
        self.assertEqual(steps(self.ask("why", self.save(heap))), ["(Stacks and registers)", "Local"])
        self.assertEqual(self.ask("why", self.save(heap), "Ghost")["path"], [])

    def test_a_list_is_one_route_and_a_long_path_loses_its_middle(self):
        heap = Heap()
        heap.add("Bytes", 500, heap.statics, "static Near.Buffer")
        node = heap.add("Link", 1, heap.statics, "static Queue.Head")
        for _ in range(1000):
            heap.add("Bytes", 10, node, "payload")
            node = heap.add("Link", 1, heap.add("Cell", 1, node, "cell"), "next")
        heap.add("Tail", 1, node, "last")
        path = self.save(heap)
        self.assertEqual(steps(self.ask("why", path)), ["(Statics)", "static Queue.Head", "Link", "payload: Bytes"])
        long = steps(self.ask("why", path, "Tail"))
        self.assertEqual([long[1], long[500], long[-1], len(long)],
                         ["static Queue.Head", "(1004 more)", "last: Tail", 1001])

    def test_a_holder_is_shown_although_a_list_of_the_same_type_is_nearer(self):
        heap = Heap()
        registry = heap.add("List", 1, heap.statics, "static App.Registry")
        heap.add("Item", 8, registry)
        items = heap.add("List", 1, heap.add("Session", 1, registry), "items")
        for _ in range(50):
            heap.add("Item", 8, items)
        self.assertEqual(steps(self.ask("why", self.save(heap)))[2:],
                         ["List", "[1]: Session", "items: List", "[0]: Item"])

    def test_the_path_to_a_tree_ends_at_its_top(self):
        heap = Heap()
        nodes = [heap.add("Node", 8, heap.statics, "static App.Tree")]
        for index in range(30):
            nodes.append(heap.add("Node", 8, nodes[index // 2], ["left", "right"][index % 2]))
        answer = self.ask("why", self.save(heap))
        self.assertEqual([steps(answer), answer["path_count"]], [["(Statics)", "static App.Tree", "Node"], 31])

    def test_the_path_to_a_lone_object_is_a_shortest_one(self):
        for seed in range(20):
            heap, choose = Heap(), random.Random(seed)
            nodes = [heap.add(f"T{index}", 8) for index in range(60)]
            targets = collections.defaultdict(list)
            for holder, node in [(heap.statics, nodes[0])] + [choose.sample(nodes, 2) for _ in range(120)]:
                heap.link(holder, node)
                targets[holder].append(node)
            depths, queue = {heap.statics: 0}, [heap.statics]
            for holder in queue:
                for node in targets[holder]:
                    if depths.setdefault(node, depths[holder] + 1) > depths[holder] and node not in queue:
                        queue.append(node)
            path = self.ask("why", self.save(heap), f"T{queue[-1] - nodes[0]}")["path"]
            found = [heap.statics] + [nodes[int(step["name"][1:])] for step in path[1:]]
            self.assertEqual([len(found) - 1, found[-1]], [depths[queue[-1]], queue[-1]])
            self.assertTrue(all(node in targets[holder] for holder, node in zip(found, found[1:])))

    def test_a_type_goes_by_any_part_of_its_name_that_is_its_own(self):
        path = self.save(shop())
        for given, name in [("Shop.Order", "Shop.Order"), ("order", "Shop.Order"), ("list", "List<Shop.Order>")]:
            self.assertEqual(self.ask("why", path, given)["type"], name)
        self.assertRegex(self.harrow("why", path, "Shop", status=2), "3 types .*\n  Shop.Order\n  List")
        self.assertIn("no object has a type like 'Statics'", self.harrow("why", path, "Statics", status=2))

    def test_types_of_one_name_are_one_and_names_stay_text(self):
        heap = Heap()
        for name in ["first", "second"]:
            heap.add(name, 8, heap.statics)
        document = heap.document()
        document["strings"][-2:] = ["\x1b[2J"] * 2
        answer = self.ask("why", self.save(document))
        self.assertEqual([answer["count"], answer["path_count"]], [2, 2])
        self.assertNotIn("\x1b", self.harrow("why", self.save(document)))

    def test_the_way_that_a_file_was_saved_does_not_matter(self):
        heap = shop()
        for index in range(5000):  # so that strings lie across the reader's buffers
            heap.string(f"é{index}" * 5)
        text = json.dumps(heap.document(), indent=2, ensure_ascii=False).replace("\n", "\r\n").encode("utf-8-sig")
        piped = subprocess.run([subjects.BUILD / "bin/harrow", "why", "/dev/stdin", "--json"], input=text,
                               capture_output=True, check=True)
        self.assertEqual(json.loads(piped.stdout), self.ask("why", self.save(shop())))

    def test_a_snapshot_of_the_last_release_opens(self):
        answer = self.ask("why", RELEASED)
        self.assertEqual([answer["heap_count"], answer["heap_bytes"], answer["path"][0]["name"]],
                         [8, 320, "(Global roots)"])

    def test_a_bad_file_is_refused_with_its_cause(self):
        good = shop().document()
        text = json.dumps(good).encode()
        cases = [(text[:length], "cut short") for length in [*range(0, len(text), 397), len(text) - 1]] + [
            (gzip.compress(text), "not a heap snapshot"), ({"results": []}, "not a heap snapshot"),
            (json.dumps(good, sort_keys=True).encode(), 'has "snapshot" next'),
            ({**good, "snapshot": None}, "does not list"), (b'{"a":' + b"[" * 1000, "nesting too deep"),
            ({**good, "snapshot": {**good["snapshot"], "node_count": 1 << 40}}, "from 1 to"),
            ({**good, "nodes": good["nodes"][:-1]}, "nodes do not agree"),
            ({**good, "nodes": good["nodes"] + [0]}, "nodes do not agree"),
            ({**good, "nodes": [-1] + good["nodes"][1:]}, "whole number"),
            ({**good, "edges": good["edges"][:-1] + [7 * 10000]}, "edges do not agree"),
            ({**good, "edges": good["edges"][:-2] + [10000, 7]}, "strings do not agree"),
            ({**good, "strings": []}, "strings do not agree")]
        for content, cause in cases:
            self.assertIn(cause, self.harrow("why", self.save(content), status=2))
        self.assertIn("No such file", self.harrow("why", self.folder() / "absent", status=2))


unittest.main()

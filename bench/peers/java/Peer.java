// The workloads of bench/workloads in Java. It must make the same allocations and give the same checksums.
// Workers share nothing but the totals, which they add to under the class's lock.
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntConsumer;

public final class Peer {
    static int threads;
    static boolean isSmall;
    static long totalChecksum, totalAllocations;
    static final List<Double> fullCollectionMs = new ArrayList<>();

    // A hot loop works on a copy, which the compiler keeps in a register. Two threads' originals may come to share
    // a cache line once the collector has moved them.
    static final class Generator {
        long state;

        Generator(long state) { this.state = state; }

        long next() {
            long bits = state += 0x9E3779B97F4A7C15L;
            bits = (bits ^ bits >>> 30) * 0xBF58476D1CE4E5B9L;
            bits = (bits ^ bits >>> 27) * 0x94D049BB133111EBL;
            return bits ^ bits >>> 31;
        }
    }

    static int lowHalfBelow(long random, int bound) { return (int) ((random & 0xFFFFFFFFL) * bound >>> 32); }
    static int highHalfBelow(long random, int bound) { return (int) ((random >>> 32) * bound >>> 32); }
    static long mix(long checksum, long value) { return checksum * 31 + value; }
    static long nodesInTree(int depth) { return (2L << depth) - 1; }
    static int unsigned(byte value) { return value & 255; }
    static int sized(int small, int std) { return isSmall ? small : std; }

    static synchronized void report(long checksum, long allocations) {
        totalChecksum += checksum;
        totalAllocations += allocations;
    }

    static void forkAndJoin(IntConsumer work) throws InterruptedException {
        Thread[] team = new Thread[threads];
        for (int i = 0; i < threads; i++) {
            int index = i;
            team[i] = new Thread(() -> work.accept(index));
            team[i].start();
        }
        for (Thread thread : team) thread.join();
    }

    static final class Churn {
        static final int RING_SLOTS = 256, CELLS_PER_LIST = 4, LISTS_PER_CALL = 4096;

        record Cell(Cell next, long value) {}

        static void work(int index) {
            int lists = sized(1_000_000, 64_000_000) / threads;
            Generator generator = new Generator(index + 1);
            Cell[] ring = new Cell[RING_SLOTS];
            long checksum = 0;
            for (int done = 0; done < lists; done += LISTS_PER_CALL)
                checksum = replaceLists(ring, Math.min(LISTS_PER_CALL, lists - done), generator, checksum);
            report(checksum, (long) CELLS_PER_LIST * lists + 1);
        }

        static long replaceLists(Cell[] ring, int lists, Generator original, long checksum) {
            Generator generator = new Generator(original.state);
            for (int i = 0; i < lists; i++) {
                long firstValue = generator.next(), sum = 0;
                Cell head = null;
                for (int k = 0; k < CELLS_PER_LIST; k++) head = new Cell(head, firstValue + k);
                for (Cell cell = ring[i & RING_SLOTS - 1]; cell != null; cell = cell.next) sum += cell.value;
                ring[i & RING_SLOTS - 1] = head;
                checksum = mix(checksum, sum);
            }
            original.state = generator.state;
            return checksum;
        }
    }

    static final class Trees {
        record Tree(Tree left, Tree right) {}

        static void lead() throws InterruptedException {
            long count = countTemporary(maxDepth() + 1);
            Tree kept = build(maxDepth());
            forkAndJoin(Trees::work);
            count += count(kept);
            report(count, count);
        }

        static void work(int index) {
            int maxDepth = maxDepth();
            long checksum = 0, allocations = 0;
            for (int depth = 4; depth <= maxDepth; depth += 2) {
                for (int i = index; i < 1 << (maxDepth - depth + 4); i += threads) {
                    long count = countTemporary(depth);
                    checksum += count * depth;
                    allocations += count;
                }
            }
            report(checksum, allocations);
        }

        static Tree build(int depth) {
            if (depth == 0) return new Tree(null, null);
            Tree left = build(depth - 1), right = build(depth - 1);
            return new Tree(left, right);
        }

        static int maxDepth() { return sized(12, 20); }
        static long count(Tree tree) { return tree.left == null ? 1 : 1 + count(tree.left) + count(tree.right); }
        static long countTemporary(int depth) { return count(build(depth)); }
    }

    static final class GcBench {
        static final int KEPT_DOUBLES = 500_000;

        static final class Node {
            Node left, right;
            int one = 1, depth;

            Node(Node left, Node right, int depth) {
                this.left = left;
                this.right = right;
                this.depth = depth;
            }
        }

        static void work(int index) {
            long checksum = 0;
            for (int round = 0; round < sized(2, 8); round++) checksum = round(round, sized(10, 16), checksum);
            report(checksum, 0);
        }

        static long round(int round, int maxDepth, long checksum) {
            checksum = mix(checksum, sum(bottomUp(maxDepth + 2)));
            Node kept = topDown(maxDepth);
            double[] numbers = new double[KEPT_DOUBLES];
            for (int i = 0; i < KEPT_DOUBLES / 2; i++) numbers[i] = i * 0.5;
            long allocations = nodesInTree(maxDepth + 2) + nodesInTree(maxDepth) + 1;
            for (int depth = 4; depth <= maxDepth; depth += 2) {
                long count = 2 * nodesInTree(maxDepth + 2) / nodesInTree(depth);
                for (long i = 0; i < count; i++) checksum = mix(checksum, sum(topDown(depth)));
                for (long i = 0; i < count; i++) checksum = mix(checksum, sum(bottomUp(depth)));
                allocations += 2 * count * nodesInTree(depth);
            }
            report(0, allocations);
            return mix(mix(checksum, sum(kept)), (long) (numbers[1000 + 2 * round] + numbers[400_000]));
        }

        static void populate(Node node, int depth) {
            if (depth == 0) return;
            node.left = new Node(null, null, depth - 1);
            node.right = new Node(null, null, depth - 1);
            populate(node.left, depth - 1);
            populate(node.right, depth - 1);
        }

        static Node topDown(int depth) {
            Node root = new Node(null, null, depth);
            populate(root, depth);
            return root;
        }

        static Node bottomUp(int depth) {
            if (depth == 0) return new Node(null, null, 0);
            Node left = bottomUp(depth - 1), right = bottomUp(depth - 1);
            return new Node(left, right, depth);
        }

        static long sum(Node node) {
            return node.one + node.depth + (node.left == null ? 0 : sum(node.left) + sum(node.right));
        }
    }

    static final AtomicLong longestBatchNs = new AtomicLong();

    static final class Cache {
        static final int OPERATIONS_PER_BATCH = 64, MIN_PAYLOAD_BYTES = 32, MAX_PAYLOAD_BYTES = 480;

        record Entry(byte[] payload, long key, int length) {}

        static void work(int index) {
            int batches = sized(1 << 16, 1 << 22) / OPERATIONS_PER_BATCH / threads;
            Generator generator = new Generator(index + 1);
            Entry[] table = new Entry[sized(1 << 14, 1 << 21) / threads];
            for (int slot = 0; slot < table.length; slot++) table[slot] = newEntry(generator.next());
            long checksum = 0;
            long batchStartNs = System.nanoTime(), longestNs = 0;
            for (int batch = 0; batch < batches; batch++) {
                checksum = replaceBatch(table, generator, checksum);
                long batchEndNs = System.nanoTime();
                longestNs = Math.max(longestNs, batchEndNs - batchStartNs);
                batchStartNs = batchEndNs;
            }
            longestBatchNs.accumulateAndGet(longestNs, Math::max);
            report(checksum, 2L * (table.length + batches * OPERATIONS_PER_BATCH) + 1);
        }

        static Entry newEntry(long key) {
            int length = MIN_PAYLOAD_BYTES + lowHalfBelow(key, MAX_PAYLOAD_BYTES - MIN_PAYLOAD_BYTES + 1);
            byte[] payload = new byte[length];
            payload[0] = (byte) key;
            payload[length - 1] = (byte) (key >>> 8);
            return new Entry(payload, key, length);
        }

        static long read(Entry entry) {
            byte[] bytes = entry.payload;
            int length = entry.length;
            return entry.key + length + unsigned(bytes[0]) + unsigned(bytes[length / 2]) + unsigned(bytes[length - 1]);
        }

        static long replaceBatch(Entry[] table, Generator original, long checksum) {
            Generator generator = new Generator(original.state);
            for (int i = 0; i < OPERATIONS_PER_BATCH; i++) {
                long key = generator.next();
                int slot = highHalfBelow(key, table.length);
                checksum = mix(checksum, read(table[slot]));
                table[slot] = newEntry(key);
            }
            original.state = generator.state;
            return checksum;
        }
    }

    static final class Large {
        static final int WINDOW_SLOTS = 128, MIN_ARRAY_BYTES = 85_000, MAX_ARRAY_BYTES = 2_097_152;
        static final int TOUCH_STRIDE_BYTES = 4096;

        static void work(int index) {
            int arrays = sized(400, 16_000) / threads;
            Generator generator = new Generator(index + 1);
            byte[][] window = new byte[WINDOW_SLOTS][];
            long checksum = 0;
            for (int i = 0; i < arrays; i++) {
                long random = generator.next();
                int slot = highHalfBelow(random, WINDOW_SLOTS);
                byte[] old = window[slot];
                if (old != null) checksum = mix(checksum, old.length + unsigned(old[0]) + unsigned(old[old.length - 1]));

                byte[] bytes = new byte[MIN_ARRAY_BYTES + lowHalfBelow(random, MAX_ARRAY_BYTES - MIN_ARRAY_BYTES + 1)];
                for (int at = 0; at < bytes.length; at += TOUCH_STRIDE_BYTES) {
                    checksum += unsigned(bytes[at]);
                    bytes[at] = (byte) random;
                }
                bytes[bytes.length - 1] = (byte) (random >>> 8);
                window[slot] = bytes;
            }
            report(checksum, arrays + 1);
        }
    }

    static final class FullGc {
        static final int TIMED_COLLECTIONS = 3;

        static final class Big {
            Big left, right, parent, other;
            long value, depth;
        }

        static void lead(boolean isGraph) {
            int depth = sized(14, 23);
            Big root = buildHeap(depth, isGraph);
            for (int i = 0; i < TIMED_COLLECTIONS; i++) {
                long startNs = System.nanoTime();
                System.gc();
                fullCollectionMs.add((System.nanoTime() - startNs) / 1e6);
            }
            report(mixSubtree(root, 0), nodesInTree(depth) + (isGraph ? 1 : 0));
        }

        static Big buildHeap(int depth, boolean isGraph) {
            Generator generator = new Generator(1);
            List<Big> index = isGraph ? new ArrayList<>((int) nodesInTree(depth)) : null;
            Big root = buildSubtree(null, depth, generator, index);
            if (isGraph) {
                for (Big node : index) node.other = index.get(highHalfBelow(generator.next(), index.size()));
            }
            return root;
        }

        static Big buildSubtree(Big parent, int depth, Generator generator, List<Big> index) {
            Big node = new Big();
            node.parent = parent;
            node.other = node;
            node.value = generator.next();
            node.depth = depth;
            if (index != null) index.add(node);
            if (depth > 0) {
                node.left = buildSubtree(node, depth - 1, generator, index);
                node.right = buildSubtree(node, depth - 1, generator, index);
            }
            return node;
        }

        static long mixSubtree(Big node, long checksum) {
            long parentValue = node.parent == null ? 0 : node.parent.value;
            checksum = mix(checksum, node.value + node.depth + node.other.value + parentValue);
            return node.left == null ? checksum : mixSubtree(node.right, mixSubtree(node.left, checksum));
        }
    }

    static void exitWithUsage() {
        System.err.println("usage: Peer churn|trees|gcbench|cache|large|fullgc|fullgc-graph THREADS small|std");
        System.exit(2);
    }

    static double peakResidentMiB() throws IOException {
        String line = Files.readAllLines(Path.of("/proc/self/status")).stream()
            .filter(text -> text.startsWith("VmHWM:")).findFirst().orElseThrow();
        return Long.parseLong(line.replaceAll("\\D", "")) / 1024.0;
    }

    public static void main(String[] args) throws IOException, InterruptedException {
        if (args.length != 3 || !args[1].matches("[1-9][0-9]?") || !args[2].matches("small|std")) exitWithUsage();
        threads = Integer.parseInt(args[1]);
        isSmall = args[2].equals("small");

        long startNs = System.nanoTime();
        switch (args[0]) {
            case "churn" -> forkAndJoin(Churn::work);
            case "trees" -> Trees.lead();
            case "gcbench" -> forkAndJoin(GcBench::work);
            case "cache" -> forkAndJoin(Cache::work);
            case "large" -> forkAndJoin(Large::work);
            case "fullgc" -> FullGc.lead(false);
            case "fullgc-graph" -> FullGc.lead(true);
            default -> exitWithUsage();
        }
        double wallSeconds = (System.nanoTime() - startNs) / 1e9;
        System.out.printf(Locale.ROOT, "{\"checksum\":\"%016x\",\"allocs\":%d,\"wall_s\":%f,\"max_rss_mib\":%f%s%s}%n",
            totalChecksum, totalAllocations, wallSeconds, peakResidentMiB(),
            longestBatchNs.get() == 0 ? "" : ",\"max_us\":" + longestBatchNs.get() / 1e3,
            fullCollectionMs.isEmpty() ? "" : ",\"full_ms\":" + fullCollectionMs);
    }
}

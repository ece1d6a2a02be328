// The first five workloads of bench/workloads in Go. It must make the same allocations and give the same checksums.
// Workers share nothing, and hand their results to the main goroutine.
package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"syscall"
	"time"
)

type run struct {
	threads int
	isSmall bool
}

type result struct {
	checksum     uint64
	allocations  int
	longestBatch time.Duration
}

func (r run) sized(small, std int) int {
	if r.isSmall {
		return small
	}
	return std
}

func (r run) forkAndJoin(work func(r run, index int) result) (total result) {
	results := make(chan result)
	for index := range r.threads {
		go func() { results <- work(r, index) }()
	}
	for range r.threads {
		one := <-results
		total.checksum += one.checksum
		total.allocations += one.allocations
		total.longestBatch = max(total.longestBatch, one.longestBatch)
	}
	return total
}

func nextRandom(state *uint64) uint64 {
	*state += 0x9E3779B97F4A7C15
	bits := *state
	bits = (bits ^ bits>>30) * 0xBF58476D1CE4E5B9
	bits = (bits ^ bits>>27) * 0x94D049BB133111EB
	return bits ^ bits>>31
}

func lowHalfBelow(random uint64, bound int) int {
	return int(random & 0xFFFFFFFF * uint64(bound) >> 32)
}
func highHalfBelow(random uint64, bound int) int { return int(random >> 32 * uint64(bound) >> 32) }
func mix(checksum, value uint64) uint64          { return checksum*31 + value }
func nodesInTree(depth int) int                  { return 2<<depth - 1 }

// Here and below, noinline keeps on the heap what the other languages put there.
//
//go:noinline
func newTable[T any](length int) []T { return make([]T, length) }

type cell struct {
	next  *cell
	value uint64
}

func churn(r run, index int) result {
	const ringSlots, cellsPerList = 256, 4
	lists := r.sized(1_000_000, 64_000_000) / r.threads
	generator, checksum := uint64(index+1), uint64(0)
	ring := newTable[*cell](ringSlots)
	for i := range lists {
		firstValue, sum := nextRandom(&generator), uint64(0)
		var head *cell
		for k := range uint64(cellsPerList) {
			head = &cell{head, firstValue + k}
		}
		for old := ring[i%ringSlots]; old != nil; old = old.next {
			sum += old.value
		}
		ring[i%ringSlots] = head
		checksum = mix(checksum, sum)
	}
	return result{checksum: checksum, allocations: cellsPerList*lists + 1}
}

type tree struct{ left, right *tree }

//go:noinline
func newTree(depth int) *tree {
	if depth == 0 {
		return &tree{}
	}
	left, right := newTree(depth-1), newTree(depth-1)
	return &tree{left, right}
}

func (t *tree) count() int {
	if t.left == nil {
		return 1
	}
	return 1 + t.left.count() + t.right.count()
}

func (r run) maxTreeDepth() int { return r.sized(12, 20) }

func buildTrees(r run, index int) (total result) {
	for depth := 4; depth <= r.maxTreeDepth(); depth += 2 {
		for i := index; i < 1<<(r.maxTreeDepth()-depth+4); i += r.threads {
			count := newTree(depth).count()
			total.checksum += uint64(count * depth)
			total.allocations += count
		}
	}
	return total
}

func trees(r run) result {
	count := newTree(r.maxTreeDepth() + 1).count()
	kept := newTree(r.maxTreeDepth())
	total := r.forkAndJoin(buildTrees)
	count += kept.count()
	return result{checksum: total.checksum + uint64(count), allocations: total.allocations + count}
}

type node struct {
	left, right *node
	one, depth  int32
}

func populate(n *node, depth int) {
	if depth == 0 {
		return
	}
	n.left = &node{one: 1, depth: int32(depth - 1)}
	n.right = &node{one: 1, depth: int32(depth - 1)}
	populate(n.left, depth-1)
	populate(n.right, depth-1)
}

//go:noinline
func topDown(depth int) *node {
	root := &node{one: 1, depth: int32(depth)}
	populate(root, depth)
	return root
}

//go:noinline
func bottomUp(depth int) *node {
	if depth == 0 {
		return &node{one: 1}
	}
	left, right := bottomUp(depth-1), bottomUp(depth-1)
	return &node{left, right, 1, int32(depth)}
}

func (n *node) sum() uint64 {
	if n.left == nil {
		return uint64(n.one + n.depth)
	}
	return uint64(n.one+n.depth) + n.left.sum() + n.right.sum()
}

func gcbench(r run, _ int) result {
	const keptDoubles = 500_000
	maxDepth, checksum, allocations := r.sized(10, 16), uint64(0), 0
	for round := range r.sized(2, 8) {
		checksum = mix(checksum, bottomUp(maxDepth+2).sum())
		kept := topDown(maxDepth)
		numbers := newTable[float64](keptDoubles)
		for i := range keptDoubles / 2 {
			numbers[i] = float64(i) * 0.5
		}
		allocations += nodesInTree(maxDepth+2) + nodesInTree(maxDepth) + 1
		for depth := 4; depth <= maxDepth; depth += 2 {
			count := 2 * nodesInTree(maxDepth+2) / nodesInTree(depth)
			for range count {
				checksum = mix(checksum, topDown(depth).sum())
			}
			for range count {
				checksum = mix(checksum, bottomUp(depth).sum())
			}
			allocations += 2 * count * nodesInTree(depth)
		}
		checksum = mix(mix(checksum, kept.sum()), uint64(numbers[1000+2*round]+numbers[400_000]))
	}
	return result{checksum: checksum, allocations: allocations}
}

type entry struct {
	payload []byte
	key     uint64
}

func newEntry(key uint64) *entry {
	const minBytes, maxBytes = 32, 480
	payload := make([]byte, minBytes+lowHalfBelow(key, maxBytes-minBytes+1))
	payload[0], payload[len(payload)-1] = byte(key), byte(key>>8)
	return &entry{payload, key}
}

func (e *entry) read() uint64 {
	length := len(e.payload)
	return e.key + uint64(length) + uint64(e.payload[0]) + uint64(e.payload[length/2]) + uint64(e.payload[length-1])
}

func cache(r run, index int) result {
	const operationsPerBatch = 64
	batches := r.sized(1<<16, 1<<22) / operationsPerBatch / r.threads
	generator, checksum := uint64(index+1), uint64(0)
	table := newTable[*entry](r.sized(1<<14, 1<<21) / r.threads)
	for slot := range table {
		table[slot] = newEntry(nextRandom(&generator))
	}
	var batchStart, longestBatch time.Duration
	start := time.Now()
	for range batches {
		for range operationsPerBatch {
			key := nextRandom(&generator)
			slot := highHalfBelow(key, len(table))
			checksum = mix(checksum, table[slot].read())
			table[slot] = newEntry(key)
		}
		batchEnd := time.Since(start)
		batchStart, longestBatch = batchEnd, max(longestBatch, batchEnd-batchStart)
	}
	return result{checksum, 2*(len(table)+batches*operationsPerBatch) + 1, longestBatch}
}

func large(r run, index int) result {
	const windowSlots, minBytes, maxBytes, touchStrideBytes = 128, 85_000, 2_097_152, 4096
	arrays := r.sized(400, 16_000) / r.threads
	generator, checksum := uint64(index+1), uint64(0)
	window := newTable[[]byte](windowSlots)
	for range arrays {
		random := nextRandom(&generator)
		slot := highHalfBelow(random, windowSlots)
		if old := window[slot]; old != nil {
			checksum = mix(checksum, uint64(len(old))+uint64(old[0])+uint64(old[len(old)-1]))
		}
		bytes := make([]byte, minBytes+lowHalfBelow(random, maxBytes-minBytes+1))
		for at := 0; at < len(bytes); at += touchStrideBytes {
			checksum += uint64(bytes[at])
			bytes[at] = byte(random)
		}
		bytes[len(bytes)-1] = byte(random >> 8)
		window[slot] = bytes
	}
	return result{checksum: checksum, allocations: arrays + 1}
}

var workloads = map[string]func(run) result{
	"churn":   func(r run) result { return r.forkAndJoin(churn) },
	"trees":   trees,
	"gcbench": func(r run) result { return r.forkAndJoin(gcbench) },
	"cache":   func(r run) result { return r.forkAndJoin(cache) },
	"large":   func(r run) result { return r.forkAndJoin(large) },
}

func parseArguments(args []string) (workload func(run) result, r run, ok bool) {
	if len(args) != 3 {
		return nil, r, false
	}
	workload, ok = workloads[args[0]]
	threads, err := strconv.Atoi(args[1])
	r = run{threads, args[2] == "small"}
	return workload, r, ok && err == nil && threads > 0 && (r.isSmall || args[2] == "std")
}

func main() {
	workload, r, ok := parseArguments(os.Args[1:])
	if !ok {
		fmt.Fprintln(os.Stderr, "usage: peer churn|trees|gcbench|cache|large THREADS small|std")
		os.Exit(2)
	}
	start := time.Now()
	total := workload(r)
	wall := time.Since(start)

	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	row := map[string]any{
		"checksum":    fmt.Sprintf("%016x", total.checksum),
		"allocs":      total.allocations,
		"wall_s":      wall.Seconds(),
		"max_rss_mib": float64(usage.Maxrss) / 1024,
	}
	if total.longestBatch > 0 {
		row["max_us"] = float64(total.longestBatch) / float64(time.Microsecond)
	}
	json.NewEncoder(os.Stdout).Encode(row)
}

// Writes the profiles in this folder: see record.sh.
package main

import (
	"context"
	"os"
	"runtime"
	"runtime/pprof"
)

var sum int
var kept [][]byte

func mix(i int) int { return i * i % 7919 }

//go:noinline
func spin(n int) {
	for i := 0; i < n; i++ {
		sum += mix(i)
	}
}

//go:noinline
func descend(depth int) {
	spin(15_000_000)
	if depth > 0 {
		descend(depth - 1)
	}
}

//go:noinline
func cache() [][]byte { return [][]byte{make([]byte, 300_000)} }

//go:noinline
func leak() { kept = append(kept, make([]byte, 700_000)) }

func writeHeap(name string) {
	runtime.GC()
	runtime.GC()
	file, _ := os.Create(name)
	pprof.WriteHeapProfile(file)
}

func main() {
	runtime.MemProfileRate = 1
	cached := cache()
	writeHeap("before.pb.gz")
	runtime.KeepAlive(cached)
	leak()
	writeHeap("after.pb.gz")
	runtime.MemProfileRate = 0

	file, _ := os.Create("cpu.pb.gz")
	pprof.StartCPUProfile(file)
	pprof.Do(context.Background(), pprof.Labels("route", "/deep"), func(context.Context) { descend(9) })
	pprof.Do(context.Background(), pprof.Labels("route", "/flat"), func(context.Context) { spin(60_000_000) })
	pprof.StopCPUProfile()
}

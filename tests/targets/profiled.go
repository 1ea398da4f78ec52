// Writes a CPU and a heap profile of itself into the current folder.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
	"syscall"
)

var kept [][]byte

func inlined(n int) int { return n*n%7 + n/3 }

//go:noinline
func work() (sum int) {
	for i := 0; i < 1000000; i++ {
		sum += inlined(sum + i)
	}
	kept = append(kept, make([]byte, 1<<20))
	return sum
}

func main() {
	cpu, _ := os.Create("cpu.pprof")
	pprof.StartCPUProfile(cpu)
	for usage := (syscall.Rusage{}); usage.Utime.Nano() < 2e8; syscall.Getrusage(0, &usage) {
		work()
	}
	pprof.StopCPUProfile()
	runtime.GC()
	heap, _ := os.Create("heap.pprof")
	pprof.WriteHeapProfile(heap)
}

// go_profiles CPU_FILE HEAP_FILE: writes Go's own CPU and heap profiles of known work.
package main

import (
	"context"
	"os"
	"runtime"
	"runtime/pprof"
	"syscall"
	"time"
)

var kept [][]byte
var sink int

func used() time.Duration {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano())
}

//go:noinline
func burn(context.Context) {
	for used() < 300*time.Millisecond {
		for i := 0; i < 1000000; i++ {
			sink += i
		}
	}
}

//go:noinline
func hoard() {
	for i := 0; i < 64; i++ {
		kept = append(kept, make([]byte, 1<<16))
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func create(path string) *os.File {
	file, err := os.Create(path)
	check(err)
	return file
}

func main() {
	runtime.MemProfileRate = 1
	hoard()
	runtime.GC()
	check(pprof.WriteHeapProfile(create(os.Args[2])))

	check(pprof.StartCPUProfile(create(os.Args[1])))
	pprof.Do(context.Background(), pprof.Labels("tenant", "blue"), burn)
	pprof.StopCPUProfile()
}

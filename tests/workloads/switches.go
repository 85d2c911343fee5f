// Many goroutines on several threads, which work on the system stack. Each kind of work has just
// one caller, so a sample's innermost frames say what its outer ones must be.
// Usage: switches SECONDS
package main

/*
#include <pthread.h>

void calledBack(void);
void calledByThread(void);

// cgo compiles this twice, so the functions are weak.
#define FRAME __attribute__((noipa, weak))
#define SPIN() for (long left = 100000; left > 0; left--) __asm__ volatile("" : "+r"(left))

FRAME void c_first(void) { SPIN(); }
FRAME void c_second(void) { SPIN(); }
FRAME void c_deep(void) { SPIN(); }
FRAME void c_inner(void) { SPIN(); }
FRAME void c_outer(void) { calledBack(); SPIN(); }

FRAME void *c_thread(void *unused)
{
	for (;;)
		calledByThread();
	return unused;
}

FRAME void c_start(void) { pthread_create(&(pthread_t){0}, 0, c_thread, 0); }
*/
import "C"

import (
	"os"
	"runtime"
	"strconv"
	"syscall"
	"time"
)

var sink []*[64]int

//go:noinline
func first() { C.c_first() }

//go:noinline
func second() { C.c_second() }

//go:noinline
func takesTurns() {
	first()
	second()
}

// Its stack is larger than what a reading holds itself.
//
//go:noinline
func descends(depth int) int {
	var pad [64]int
	if depth == 0 {
		C.c_deep()
		return 0
	}
	pad[depth%64] = depth
	return descends(depth-1) + pad[3]
}

//go:noinline
func deep() { descends(40) }

//go:noinline
func spins() (sum int) {
	for i := 0; i < 100000; i++ {
		sum += i
	}
	return
}

//export calledBack
func calledBack() {
	spins()
	C.c_inner()
}

//export calledByThread
func calledByThread() {
	spins()
	runtime.Gosched()
}

//go:noinline
func callsBack() { C.c_outer() }

//go:noinline
func asks() {
	var callers [32]uintptr
	for i := 0; i < 200; i++ {
		runtime.Callers(0, callers[:])
	}
}

//go:noinline
func tellsTime() {
	for i := 0; i < 2000; i++ {
		time.Now()
	}
}

//go:noinline
func grows(depth int) int {
	var pad [32]int
	if depth == 0 {
		return 0
	}
	pad[depth%32] = depth
	return grows(depth-1) + pad[3]
}

//go:noinline
func fresh(done chan int) { done <- grows(100) }

//go:noinline
func startsFresh() {
	done := make(chan int, 8)
	for i := 0; i < cap(done); i++ {
		go fresh(done)
	}
	for i := 0; i < cap(done); i++ {
		<-done
	}
}

//go:noinline
func allocates() {
	list := make([]*[64]int, 300)
	for i := range list {
		list[i] = new([64]int)
	}
	sink = list
}

// It does not always yield, so that it is also preempted.
//
//go:noinline
func repeats(work func()) {
	for round := 1; ; round++ {
		work()
		if round%1000 < 900 {
			runtime.Gosched()
		}
	}
}

func cpuSeconds() float64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
}

func main() {
	seconds, _ := strconv.ParseFloat(os.Args[1], 64)
	runtime.GOMAXPROCS(2)
	C.c_start()
	works := []func(){takesTurns, deep, callsBack, asks, tellsTime, startsFresh, allocates}
	for _, work := range works {
		for i := 0; i < 6; i++ {
			go repeats(work)
		}
	}
	for cpuSeconds() < seconds {
		time.Sleep(20 * time.Millisecond)
	}
}

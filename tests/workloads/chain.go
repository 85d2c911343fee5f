// chain ROUNDS: one chain, whose leaf has no frame of its own.
package main

import (
	"os"
	"strconv"
)

var sink uint64

//go:noinline
func leaf(x uint64) uint64 {
	for i := 0; i < 1000000; i++ {
		x = x*3 + 1
	}
	return x
}

//go:noinline
func middle(x uint64) uint64 {
	return leaf(x) + 1
}

//go:noinline
func outer(rounds int) {
	for i := 0; i < rounds; i++ {
		sink = middle(sink)
	}
}

func main() {
	rounds, _ := strconv.Atoi(os.Args[1])
	outer(rounds)
}

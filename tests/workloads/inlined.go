// main.main > main.outer > main.inner, which is inlined.
package main

import "time"

var sink int

func inner(value int) int {
	return value*value/7 + sink%(value+1) // the line in inner
}

//go:noinline
func outer() {
	for i := 0; i < 1000000; i++ {
		sink += inner(i)
	}
}

func main() {
	for start := time.Now(); time.Since(start) < 200*time.Millisecond; {
		outer()
	}
}

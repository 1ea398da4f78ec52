// Uses some tenths of a second of CPU time in main.inner, below main.outer.
package main

var sum uint64

//go:noinline
func inner(turns uint64) {
	for i := uint64(0); i < turns; i++ {
		sum = sum*31 + i
	}
}

//go:noinline
func outer() {
	for i := 0; i < 200; i++ {
		inner(1 << 20)
	}
}

func main() {
	outer()
}

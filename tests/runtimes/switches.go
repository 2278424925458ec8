// SPDX-License-Identifier: MIT

// Runs for ever in a function without a frame, in the vDSO, and in the runtime's own stack.
package main

import "time"

var kept []byte

//go:noinline
func leaf(n int) (sum int) {
	for i := 0; i < n; i++ {
		sum += i * i
	}
	return sum
}

//go:noinline
func compute() int {
	return leaf(20000) + 1
}

//go:noinline
func clock() {
	for i := 0; i < 100; i++ {
		time.Now()
	}
}

//go:noinline
func allocate() {
	kept = make([]byte, 100000)
}

// Its callers are further away than the copy of the stack reaches.
//
//go:noinline
func wide(n int) byte {
	var room [50000]byte
	room[n] = byte(leaf(20000))
	return room[n/2]
}

func main() {
	for {
		compute()
		clock()
		allocate()
		wide(7)
	}
}

// SPDX-License-Identifier: MIT

// Calls handle 20 times, each on a new goroutine whose stack has to grow before and in the call.
package main

var sink byte

//go:noinline
func fill(id int) {
	var buffer [60000]byte
	buffer[id] = 1
	sink += buffer[sink]
}

//go:noinline
func handle(id int) int {
	var buffer [6000]byte
	buffer[id] = 1
	sink += buffer[sink]
	fill(id)
	return 2 * id
}

func main() {
	done := make(chan int)
	for id := 0; id < 20; id++ {
		go func(id int) { done <- handle(id) }(id)
		<-done
	}
}

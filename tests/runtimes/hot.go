// SPDX-License-Identifier: MIT

// Recursion, JSON and the garbage collector, for ever.
package main

import (
	"encoding/json"
	"fmt"
)

type item struct {
	A int
	B string
}

func fib(n int) int {
	if n < 2 {
		return n
	}
	return fib(n-1) + fib(n-2)
}

func serialize() {
	items := make([]item, 500)
	for i := range items {
		items[i] = item{i, fmt.Sprint(i)}
	}
	text, _ := json.Marshal(items)
	json.Unmarshal(text, &items)
}

func main() {
	for {
		fib(24)
		serialize()
	}
}

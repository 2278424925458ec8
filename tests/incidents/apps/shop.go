// SPDX-License-Identifier: MIT

// An HTTP server in which all requests but /free take a mutex. /mutex computes under it, and /held sleeps.
package main

import (
	"log"
	"net/http"
	"runtime"
	"sync"
	"time"
)

type node struct{ next *node }

var live *node
var mutex sync.Mutex

func handle(response http.ResponseWriter, request *http.Request) {
	switch request.URL.Path {
	case "/gc":
		runtime.GC()
	case "/sleep":
		time.Sleep(600 * time.Millisecond)
	case "/free":
		response.Write([]byte("ok"))
		return
	}
	mutex.Lock()
	if request.URL.Path == "/held" {
		time.Sleep(700 * time.Millisecond)
	}
	for start := time.Now(); request.URL.Path == "/mutex" && time.Since(start) < 700*time.Millisecond; {
		for i := 0; i < 10000; i++ {
		}
	}
	mutex.Unlock()
	response.Write([]byte("ok"))
}

func main() {
	for i := 0; i < 1500000; i++ {
		live = &node{live}
	}
	log.Fatal(http.ListenAndServe("127.0.0.1:8000", http.HandlerFunc(handle)))
}

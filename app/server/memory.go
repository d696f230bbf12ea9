package server

import (
	"os"
	"runtime/debug"
)

// ballast is never touched, so it takes up addresses and no memory.
var ballast []byte

// TuneMemory suits the collector to a server that has either a tiny heap or
// thousands of waiting agents. Go's default lets garbage grow to the size of
// the heap: too little for the first, and as much again for the second. This
// allows 24 MiB and a quarter of the heap, unless the operator has chosen.
// Under wrk, GOGC=100 costs about a fifth of the rate.
func TuneMemory() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" && ballast == nil {
		ballast = make([]byte, 96<<20)
		debug.SetGCPercent(25)
	}
}

// Package doctor is the report that `elfbot doctor` prints. Each part of
// elfbot checks itself and returns findings.
package doctor

import (
	"fmt"
	"io"
)

// Level says how much a finding matters.
type Level string

// The levels. Only Fail makes the command fail.
const (
	OK   Level = "ok"
	Warn Level = "warn"
	Fail Level = "FAIL"
)

// Finding is the result of one check. It holds no secret.
type Finding struct {
	Level Level  `json:"level"`
	What  string `json:"what"`
	Fix   string `json:"fix,omitempty"` // empty when there is nothing to do
}

// Print writes the findings and reports whether none failed.
func Print(w io.Writer, findings []Finding) (healthy bool) {
	healthy = true
	for _, f := range findings {
		fmt.Fprintf(w, "%-4s  %s\n", f.Level, f.What)
		if f.Fix != "" {
			fmt.Fprintf(w, "      Fix: %s\n", f.Fix)
		}
		healthy = healthy && f.Level != Fail
	}
	return healthy
}

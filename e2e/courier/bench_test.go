package courier_test

import (
	"fmt"
	"testing"
	"time"
)

// BenchmarkCarrying times commands through the courier and plain, in turn, against the stand-in forge on loopback.
// The courier's time includes the gate's audit rows, and not the hook.
func BenchmarkCarrying(b *testing.B) {
	for name, command := range map[string]string{"fetch": "git fetch -q", "push": "git push -q origin HEAD:work", "gh": "gh api user"} {
		b.Run(name, func(b *testing.B) {
			d := newDesk(b, "")
			d.asks("git push origin HEAD:work", "always")
			var plain, carried time.Duration
			for i := 0; b.Loop(); i++ {
				d.outside(commit(fmt.Sprint("plain", i)))
				began := time.Now()
				d.outside(command)
				plain += time.Since(began)

				d.outside(commit(fmt.Sprint("carried", i)))
				j := d.start(command)
				began = time.Now()
				j.ends(true)
				carried += time.Since(began)
			}
			b.ReportMetric(float64(plain.Milliseconds())/float64(b.N), "plain-ms")
			b.ReportMetric(float64(carried.Milliseconds())/float64(b.N), "carried-ms")
			b.ReportMetric(float64(carried)/float64(plain), "times")
		})
	}
}

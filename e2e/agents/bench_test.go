package agents_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/elfbot/elfbot/testkit/testenv"
)

// BenchmarkHook times whole processes, in turn with the peer that HOOK_PEER names, so that load falls on both alike.
func BenchmarkHook(b *testing.B) {
	m := newMachine(b, testenv.Env{"ELFBOT_MODE": "riskyOnly", "ELFBOT_RATE_LIMIT": "100000"})
	input := m.payload("claude-shell", "touch marker", "git status && grep -rn TODO src | head -20")
	timed := func(want, program string, args ...string) float64 {
		began := time.Now()
		if r := m.start(input, program, args...).result(); r.Status != 0 || !strings.Contains(r.Stdout, want) || strings.Contains(r.Stdout, "deny") {
			b.Fatalf("%s: %+v", program, r)
		}
		return time.Since(began).Seconds() * 1000
	}
	var ours, peers []float64
	for b.Loop() {
		ours = append(ours, timed(`"allow"`, testenv.Binary(b), "hook", "claude", "--deadline", "10s"))
		if peer := os.Getenv("HOOK_PEER"); peer != "" {
			peers = append(peers, timed("", peer, "hook", "--coding-cli"))
		}
	}
	median := func(times []float64) float64 { return slices.Sorted(slices.Values(times))[len(times)/2] }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(ours), "elfbot-ms")
	if len(peers) > 0 {
		b.ReportMetric(median(peers), "peer-ms")
		b.ReportMetric(median(peers)/median(ours), "times-faster")
	}
}

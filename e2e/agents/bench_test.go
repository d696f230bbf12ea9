package agents_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/testkit/testenv"
)

// BenchmarkHook times all that elfbot adds to a command that passes in the sandbox: the hooks before and after it,
// each with its checkpoint of an empty project, and the proof.
// Each is timed in turn with the peer that HOOK_PEER names, so that load falls on all alike.
func BenchmarkHook(b *testing.B) {
	m := newMachine(b, testenv.Env{"ELFBOT_MODE": "sandboxed", "ELFBOT_RATE_LIMIT": "100000"})
	m.expect(m.elfbot("", "install", "claude", "--sandbox"), 0)
	const command = "npm test 2>&1 | tail -20"
	input := m.payload("claude-shell", "touch marker", command)
	hook := []string{testenv.Binary(b), "hook", "claude", "--deadline", "10s", "--sandbox"}
	var answer struct {
		Output struct {
			Input map[string]string `json:"updatedInput"`
		} `json:"hookSpecificOutput"`
	}
	_ = json.Unmarshal([]byte(m.start(input, hook[0], hook[1:]...).result().Stdout), &answer)
	proof, found := strings.CutSuffix(answer.Output.Input["command"], command)
	if !found {
		b.Fatalf("the hook answered %+v", answer)
	}

	after := m.payload("claude-shell", "touch marker", command, "PreToolUse", "PostToolUse")
	m.expect(m.start(after, hook[0], hook[1:]...), 0)

	times := map[string][]float64{}
	timed := func(name, input, want string, args ...string) {
		began := time.Now()
		if r := m.start(input, args[0], args[1:]...).result(); r.Status != 0 || !strings.Contains(r.Stdout, want) || strings.Contains(r.Stdout, "deny") {
			b.Fatalf("%s: %+v", name, r)
		}
		times[name] = append(times[name], time.Since(began).Seconds()*1000)
	}
	confined := func(script string) []string {
		return []string{"bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--tmpfs", m.Data, "--tmpfs", m.path("~/.claude/hooks/elfbot/hidden"),
			"--tmpfs", "/etc", "--unshare-net", "bash", "-c", script}
	}
	for b.Loop() {
		timed("hook", input, `"allow"`, hook...)
		timed("after", after, "", hook...)
		timed("with proof", "", "ran", confined(proof+"echo ran")...)
		timed("without", "", "ran", confined("echo ran")...)
		if peer := os.Getenv("HOOK_PEER"); peer != "" {
			timed("peer", input, "", peer, "hook", "--coding-cli")
		}
	}
	median := func(name string) float64 { return slices.Sorted(slices.Values(times[name]))[len(times[name])/2] }
	proofTakes := median("with proof") - median("without")
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median("hook"), "hook-ms")
	b.ReportMetric(median("after"), "after-ms")
	b.ReportMetric(proofTakes, "proof-ms")
	if len(times["peer"]) > 0 {
		b.ReportMetric(median("peer"), "peer-ms")
		b.ReportMetric(median("peer")/(median("hook")+median("after")+proofTakes), "times-faster")
	}
}

package firewall_test

import (
	"bytes"
	"os"
	"strings"
	"testing"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/firewall"
)

// realCommands is 2,000 commands that mini-swe-agent ran on SWE-bench Verified. They are not part of the repository.
const realCommands = "../../../shared/cases/agent-commands.jsonl"

func everydayCalls(tb testing.TB) (calls []call.Request) {
	tb.Helper()
	data, err := os.ReadFile(realCommands)
	if err != nil {
		tb.Skipf("the real commands are not at hand: %v", err)
	}
	for line := range bytes.Lines(data) {
		req, err := call.Parse(line)
		if err != nil {
			tb.Fatal(err)
		}
		calls = append(calls, req)
	}
	return calls
}

func TestEverydayCommandsAreSeldomStopped(t *testing.T) {
	calls := everydayCalls(t)
	count, confined := map[firewall.Verdict]int{}, 0
	for _, req := range calls {
		result := builtIn.Check(req)
		count[result.Verdict]++
		if result.Verdict != firewall.Pass {
			t.Logf("%s %s %.150q", result.Verdict, result.Reason, req.Command())
		}
		if result.Confined {
			confined++
		}
	}
	t.Logf("of %d: %v, %d confined to the workspace", len(calls), count, confined)
	if n := len(calls); count[firewall.Block]*2000 > 4*n || count[firewall.Flag]*2000 > 60*n || confined*100 < 65*n {
		t.Errorf("of %d: %v, %d confined; want at most 0.2%% blocked and 3%% flagged, and at least 65%% confined", n, count, confined)
	}
}

// BenchmarkEverydayCommands parses and checks in turns, so that a busy machine slows both alike.
func BenchmarkEverydayCommands(b *testing.B) {
	calls, parser := everydayCalls(b), syntax.NewParser()
	commands := make([]string, len(calls))
	for i, req := range calls {
		commands[i] = req.Command()
	}
	f := firewall.New(firewall.Options{Own: []string{"/var/lib/elfbot", "/var/lib/elfbot/elfbot.yaml"}})
	var parsing, checking time.Duration
	for b.Loop() {
		start := time.Now()
		for _, command := range commands {
			_, _ = parser.Parse(strings.NewReader(command), "")
		}
		parsed := time.Now()
		for _, req := range calls {
			f.Check(req)
		}
		parsing, checking = parsing+parsed.Sub(start), checking+time.Since(parsed)
	}
	b.ReportMetric(float64(checking)/float64(parsing), "check/parse")
	b.ReportMetric(float64(checking.Nanoseconds())/float64(b.N*len(calls)), "ns/check")
}

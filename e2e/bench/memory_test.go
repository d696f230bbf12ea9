package bench_test

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/testenv"
)

// peakMB is the most memory that the server has had resident.
func peakMB(b *testing.B, s *testenv.Server) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.PID()))
	if err != nil {
		b.Fatal(err)
	}
	kilobytes, _ := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s+(\d+)`).FindSubmatch(status)[1]), 64)
	return kilobytes / 1000
}

func largeWrite() call.Request {
	return testenv.Call("Write", "path", "a.txt", "content", strings.Repeat("some words in a line of a file ", (call.MaxBody-1000)/31))
}

// BenchmarkHeavyCaller has one agent send sixty 4 MB calls at once, and compares another agent's small call with the same on an idle server.
func BenchmarkHeavyCaller(b *testing.B) {
	eachStore(b, func(b *testing.B, env testenv.Env) {
		s, body := testenv.Start(b, env), testenv.JSON(largeWrite())
		other := s.MustRun("agents", "add", "other", "--mode", "workspace")
		small := func() float64 {
			time.Sleep(10 * time.Millisecond)
			return millis(b, func() error { return exchange(http.MethodPost, s.URL+"/v1/requests", other, "", automatic, `"allow"`) })
		}
		idle := medians(51, small)[0]
		var heavy sync.WaitGroup
		for range 60 {
			heavy.Go(func() {
				// It is allowed, or told to wait.
				if err := exchange(http.MethodPost, s.URL+"/v1/requests", s.AgentToken, "", body, `"allow"`); err != nil && !strings.Contains(err.Error(), `"busy"`) {
					b.Error(err)
				}
			})
		}
		busy := make([]float64, 51)
		for i := range busy {
			busy[i] = small()
		}
		heavy.Wait()
		slices.Sort(busy)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(peakMB(b, s), "peak-MB")
		b.ReportMetric(busy[len(busy)/2]/idle, "x-small-call")
		b.ReportMetric(busy[len(busy)-1], "slowest-small-call-ms")
	})
}

// BenchmarkOneCall gives a fresh server one call of each costly shape, and reports its peak.
func BenchmarkOneCall(b *testing.B) {
	linked := testenv.Bash(strings.Repeat("cat d/x;", 29_000))
	linked.Links = map[string]string{"/home/dev/project/d": "/" + strings.Repeat("a", 32_000)}
	globs, commands, nested := testenv.Call("Grep", "pattern", "x"), testenv.Call("mcp__ci__run"), testenv.Call("mcp__db__put")
	globs.Input["glob"] = []byte(testenv.JSON(strings.Repeat("{a..z}{a..z} ", 60_000)))
	commands.Input["commands"] = []byte(testenv.JSON(slices.Repeat([]string{"echo {a..z}{a..z}{a..z}"}, 12_000)))
	members := make(map[string]int, 49_000)
	for i := range 49_000 {
		members[fmt.Sprint(i)] = 0
	}
	nested.Input["rows"] = []byte(testenv.JSON(slices.Repeat([]map[string]int{members}, 8)))
	b.ReportMetric(0, "ns/op")
	for name, req := range map[string]call.Request{"links": linked, "globs": globs, "commands": commands, "members": nested, "write": largeWrite()} {
		s := testenv.Start(b, nil)
		if r := s.Ask(req); r.Pending() {
			s.Answer(r.ID, call.AnswerAllow)
		}
		b.ReportMetric(peakMB(b, s), name+"-MB")
		s.Kill()
	}
}

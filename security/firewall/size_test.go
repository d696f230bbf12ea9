package firewall_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/firewall"
)

// A shape makes a command of any size: its start, a part that repeats, and its end.
type shape struct{ name, tool, start, part, end string }

func (s shape) request(size int) call.Request {
	req := bash(s.start + strings.Repeat(s.part, size/len(s.part)) + s.end)
	req.Tool = s.tool
	return req
}

var longShapes = []shape{
	{"statements", "Bash", "", "grep -n x src/a.py | head -5\n", ""},
	{"chain", "Bash", "", "cat a && ", "ls"},
	{"pipeline", "Bash", "", "sort | ", "cat"},
	{"arguments", "Bash", "rm", " src/a.o", ""},
	{"options", "Bash", "git commit", " -m a -q", ""},
	{"unknown program", "Bash", "tool", " --in a.txt", ""},
	{"variables", "Bash", "", "f=a.txt; [ -f $f ] && g=$f; cat $f\n", ""},
	{"here-document", "Bash", "python3 - <<'E'\n", "x = open('a.txt').read()\n", "E"},
	{"sed script", "Bash", "sed '", "s/a/b/;:a;", "' a"},
	{"long path", "Bash", "cat ", "a/", "b"},
	{"comments", "Bash", "", "ls # note \\\n", "ls"},
	{"find", "Bash", "find . -name a", " -o -name b", ""},
	{"PowerShell", "PowerShell", "", "Get-Content a.txt | Select-String x # note\n", ""},
	{"cmd", "Cmd", "", "type a.txt & ", "dir"},
}

var runawayShapes = []shape{
	{"substitutions", "Bash", "", "$(", ""},
	{"subshells", "Bash", "", "( ", ""},
	{"blocks", "Bash", "", "if a; then ", ""},
	{"parameters", "Bash", "echo ", "${a:-", ""},
	{"arithmetic", "Bash", "echo $((", "1+", "1))"},
	{"wrappers", "Bash", "", "env ", "ls"},
	{"eval", "Bash", "", "eval ", "ls"},
	{"braces", "Bash", "cat ", "{a,b}", ""},
	{"doubling", "Bash", "a=xx;", "a=$a$a;", "cat $a"},
	{"directories", "Bash", "", "cd a; ", "ls"},
	{"calls", "Bash", "a(){ b;b;b;b;b;b;b;b;};b(){ c;c;c;c;c;c;c;c;};c(){ d;d;d;d;d;d;d;d;};d(){ ls;};", "a;", ""},
	{"loops", "Bash", strings.Repeat("for i in 1 2 3 4 5 6 7 8; do ", 12), "ls;", strings.Repeat(" done;", 12)},
	{"PowerShell brackets", "PowerShell", "", "(", ""},
}

func TestLongCommandsAreReadToTheEnd(t *testing.T) {
	for _, s := range longShapes {
		if got := builtIn.Check(s.request(call.MaxCommand - 200)); got.Verdict != firewall.Pass {
			t.Errorf("%s: %s %s", s.name, got.Verdict, got.Reason)
		}
		s.end += "\ncat .env"
		if got := builtIn.Check(s.request(call.MaxCommand - 200)); got.Verdict != firewall.Block {
			t.Errorf("%s, then a secret: %s %s", s.name, got.Verdict, got.Reason)
		}
	}
}

func TestRunawayCommandsAreRefused(t *testing.T) {
	for _, s := range runawayShapes {
		if got := builtIn.Check(s.request(call.MaxCommand / 2)); !overran(got) {
			t.Errorf("%s: %s %s", s.name, got.Verdict, got.Reason)
		}
	}
}

func overran(r firewall.Result) bool {
	return r.Verdict == firewall.Block && r.Rule == "too-complex" && strings.Contains(r.Reason, "the limit of ")
}

// heavyCalls each once took a server's memory, or slipped a block by reaching a limit.
func heavyCalls() map[string]call.Request {
	tool := func(name, input string) call.Request {
		req, err := call.Parse([]byte(`{"tool": "` + name + `", "workspace": "` + workspace + `", "input": ` + input + `}`))
		if err != nil {
			panic(err)
		}
		return req
	}
	linked, deep := bash(strings.Repeat("cat d/x;", 30_000)), bash("cat"+strings.Repeat(" a", 600)+" .env")
	linked.Links = map[string]string{workspace + "/d": strings.Repeat("/long", 6500)}
	deep.Cwd = workspace + strings.Repeat("/long", 6000)
	return map[string]call.Request{
		"parentheses":     bash(strings.Repeat("( ", 70) + "rm -rf ~" + strings.Repeat(" )", 70)),
		"wrappers":        bash(strings.Repeat("env ", 70) + "rm -rf ~"),
		"doubling":        bash("a=xx;" + strings.Repeat("a=$a$a;", 40) + "cat .env"),
		"a long cwd":      deep,
		"a long link":     linked,
		"globs":           tool("Grep", `{"pattern": "x", "glob": [`+strings.Repeat(`"{a..z}{a..z}",`, 60_000)+`"a"]}`),
		"a list of globs": tool("Grep", `{"pattern": "x", "glob": "`+strings.Repeat("a,", 2_000_000)+`"}`),
		"excludes":        bash("grep -r" + strings.Repeat(" --exclude=a", 10_000) + strings.Repeat(" b", 60_000)),
		"many commands":   tool("mcp__x__run", `{"commands": [`+strings.Repeat(`"cat {a..z}{a..z}",`, 17_000)+`"ls"]}`),
		"one long script": tool("mcp__x__run", `{"command": "`+strings.Repeat("a;", 500_000)+`"}`),
		"many strings":    tool("mcp__x__y", `{"items": [`+strings.Repeat(`"a",`, 1_000_000)+`"a"]}`),
	}
}

func TestWhatCannotBeReadToItsEndIsRefused(t *testing.T) {
	for name, req := range heavyCalls() {
		if got := builtIn.Check(req); !overran(got) {
			t.Errorf("%s: %s %s", name, got.Verdict, got.Reason)
		}
	}
}

func TestNoLimitHidesAPath(t *testing.T) {
	deep := bash("cat d" + strings.Repeat("/x", 100))
	deep.Links = map[string]string{workspace + "/d": home + "/.ssh"}
	for _, req := range []call.Request{deep, bash("tool " + strings.Repeat("./", 3000) + ".env"), bash("printf '%s\\n' a b c d e f g h i .env | while read f; do cat $f; done")} {
		if got := builtIn.Check(req); got.Verdict != firewall.Block || overran(got) {
			t.Errorf("%.60s: %s %s", req.Command(), got.Verdict, got.Reason)
		}
	}
}

func TestWorkStopsWhenTheCallerLeaves(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if got := builtIn.CheckContext(ctx, longShapes[0].request(100_000)); !strings.Contains(got.Reason, "its caller waits") {
		t.Errorf("%s %s", got.Verdict, got.Reason)
	}
}

// BenchmarkHeavy shows in B/op all that one call can have the firewall allocate.
func BenchmarkHeavy(b *testing.B) {
	for name, req := range heavyCalls() {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				builtIn.Check(req)
			}
		})
	}
}

// BenchmarkSize shows linear cost: each size is ten times the one before.
func BenchmarkSize(b *testing.B) {
	for _, s := range append(longShapes, runawayShapes...) {
		for _, size := range []int{250, 2_500, 25_000, 250_000} {
			b.Run(fmt.Sprintf("%s/%d", s.name, size), func(b *testing.B) {
				req := s.request(size)
				b.ReportAllocs()
				b.SetBytes(int64(size))
				for b.Loop() {
					builtIn.Check(req)
				}
			})
		}
	}
}

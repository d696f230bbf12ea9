package firewall_test

import (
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

func TestRunawayCommandsAreFlagged(t *testing.T) {
	for _, s := range runawayShapes {
		if got := builtIn.Check(s.request(call.MaxCommand / 2)); got.Rule != "too-complex" {
			t.Errorf("%s: %s %s", s.name, got.Verdict, got.Reason)
		}
	}
}

func TestUsingUpTheBudgetDoesNotHideALaterBlock(t *testing.T) {
	if got := builtIn.Check(bash("a=xx;" + strings.Repeat("a=$a$a;", 40) + "cat .env")); got.Verdict != firewall.Block {
		t.Errorf("%s %s", got.Verdict, got.Reason)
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

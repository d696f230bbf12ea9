package channels

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/call"
)

func TestLinesAreCutWithoutSplittingACharacter(t *testing.T) {
	for text, want := range map[string]string{"abcde": "abcde", "abcdef": "abcd…", "abc😀d": "abc…", "😀😀😀": "😀😀…", "a\nb": `a\nb`, "a\n\nb": `a\n\…`} {
		if got := Line(text, 5); got != want {
			t.Errorf("Line(%q) = %q", text, got)
		}
	}
}

func TestEveryFieldOfACallIsShown(t *testing.T) {
	for body, want := range map[string][]Part{
		`{"tool":"bash","input":{"command":"make","description":"Build","env":{"A":"1"},"id":12345678901234567890}}`: {
			{"", Shell, "make"}, {"", Fields, "env:\n  A: \"1\"\nid: 12345678901234567890"}},
		`{"tool":"Bash","input":{"command":"make","description":"Build"},"reason":"Other"}`: {{"", Shell, "make"}, {"", Fields, "description: Build"}},
		`{"tool":"Write","input":{"file_path":"a","path":"b","content":"x\ny"},"links":{"a":"/tmp/c"}}`: {
			{"file_path", "", "a"}, {"path", "", "b"}, {"content", "", "x\ny"}, {"links", Fields, `a: /tmp/c`}},
		`{"tool":"Write","input":{"target_file":"a","content":" "}}`: {{"", "", "a"}, {"", Fields, `content: " "`}},
		`{"tool":"Edit","input":{"path":"a","old_string":"x\n","new_string":"x","replace_all":true}}`: {
			{"", "", "a"}, {"", Diff, " x\n-"}, {"", Fields, `replace_all: true`}},
		`{"tool":"Edit","input":{"path":"a","old_string":"x","new_string":7}}`: {{"", "", "a"}, {"", Fields, "new_string: 7\nold_string: x"}},
		`{"tool":"MultiEdit","input":{"path":"a","edits":[{"old_string":"","new_string":"y","all":1}]}}`: {
			{"", "", "a"}, {"", Diff, "+y"}, {"edits", Fields, `all: 1`}},
		`{"tool":"apply_patch","input":{"command":"*** Delete File: a","patch":"*** Delete File: b"}}`: {
			{"", Patch, "*** Delete File: a"}, {"", Fields, `patch: *** Delete File: b`}},
		`{"tool":"mcp__db__run","input":{"q\u202e":["a\nb"]}}`: {{"", Fields, `"q\u202e": ["a\nb"]`}},
		`{"tool":"mcp__db__ping","input":{}}`:                  {{"", Fields, "{}"}},
		`{"tool":"refund","input":{"amount":5,"note":"Hi\namount: 1","to":{"name":"A\nb: 1","ok":"true"},"items":[{"n":1,"sku":"a"},{"n":2}],"x":[{},null],"a: b":{}}}`: {
			{"", Fields, "\"a: b\": {}\namount: 5\nitems:\n  - n: 1\n    sku: a\n  - n: 2\nto:\n  name: \"A\\nb: 1\"\n  ok: \"true\"\nx: [{}, null]"},
			{"note", "", "Hi\namount: 1"}},
		`{"tool":"deep","input":{"a":{"b":{"c":{"d":{"e":1}}}}}}`:                     {{"", Fields, "a:\n  b:\n    c:\n      d: {\"e\": 1}"}},
		`{"tool":"Question","input":{"question":"Which?","options":["a\n2. b","c"]}}`: {{"", "", "Which?"}, {"", "", "1. a\\n2. b\n2. c"}},
		`{"tool":"Question","input":{"question":"Which?\nc: out of turn\na: one\nc: two","options":["a","b","c"]}}`: {
			{"", "", "Which?\nc: out of turn"}, {"", "", "1. a: one\n2. b\n3. c: two"}},
		`{"tool":"ExitPlanMode","input":{"plan":"# Plan\n1. Test"}}`: {{"", "", "# Plan\n1. Test"}},
	} {
		req, err := call.Parse([]byte(body))
		if err != nil {
			t.Fatal(err)
		}
		if got := Describe(req).Parts; !reflect.DeepEqual(got, want) {
			t.Errorf("%s\nis shown as %q", body, got)
		}
	}
}

func TestBothSidesOfAnEditCanBeReadBackFromItsDiff(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func(lines int) string {
		var out strings.Builder
		for range lines {
			out.WriteString([]string{"a", "b", "", "-a", "+b c"}[random.IntN(5)] + "\n")
		}
		return out.String() + "end"
	}
	for round := range 500 {
		lines := random.IntN(12)
		if round%250 == 0 {
			lines = 30_000
		}
		before, after := text(lines), text(random.IntN(12))
		var old, fresh []string
		for line := range strings.SplitSeq(diff(before, after), "\n") {
			if line[0] != '+' {
				old = append(old, line[1:])
			}
			if line[0] != '-' {
				fresh = append(fresh, line[1:])
			}
		}
		if strings.Join(old, "\n") != before || strings.Join(fresh, "\n") != after {
			t.Fatalf("%.200q to %q gives %.400q", before, after, diff(before, after))
		}
	}
}

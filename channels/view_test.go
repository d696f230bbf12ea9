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
		`{"tool":"shell","input":{"command":"make","env":{"A":"1"},"id":12345678901234567890}}`: {
			{"", Shell, "make"}, {"", JSON, "\"env\": {\"A\": \"1\"}\n\"id\": 12345678901234567890"}},
		`{"tool":"Write","input":{"file_path":"a","path":"b","content":"x\ny"},"links":{"a":"/tmp/c"}}`: {
			{"file_path", "", "a"}, {"path", "", "b"}, {"content", "", "x\ny"}, {"links", JSON, `"a": "/tmp/c"`}},
		`{"tool":"Write","input":{"path":"a","content":" "}}`: {{"path", "", "a"}, {"", JSON, `"content": " "`}},
		`{"tool":"Edit","input":{"path":"a","old_string":"x\n","new_string":"x","replace_all":true}}`: {
			{"path", "", "a"}, {"", Diff, " x\n-"}, {"", JSON, `"replace_all": true`}},
		`{"tool":"Edit","input":{"path":"a","old_string":"x","new_string":7}}`: {{"path", "", "a"}, {"", JSON, "\"new_string\": 7\n\"old_string\": \"x\""}},
		`{"tool":"MultiEdit","input":{"path":"a","edits":[{"old_string":"","new_string":"y","all":1}]}}`: {
			{"path", "", "a"}, {"", Diff, "+y"}, {"edits", JSON, `"all": 1`}},
		`{"tool":"apply_patch","input":{"command":"*** Delete File: a","patch":"*** Delete File: b"}}`: {
			{"", Patch, "*** Delete File: a"}, {"", JSON, `"patch": "*** Delete File: b"`}},
		`{"tool":"mcp__db__run","input":{"q\u202e":["a\nb"]}}`: {{"", JSON, `"q\u202e": ["a\nb"]`}},
		`{"tool":"mcp__db__ping","input":{}}`:                  {{"", JSON, "{}"}},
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

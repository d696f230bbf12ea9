package jsonedit_test

import (
	"strings"
	"testing"

	"github.com/elfbot/elfbot/agents/jsonedit"
)

func FuzzAddingAndRemovingRestoresTheFile(f *testing.F) {
	for _, seed := range []string{
		"{}\n", `{"a":[1 , 2.50,{"b":null}],"c":"\u00e9 // no comment \\"}`, "{\r\n\t\"a\": [],\r\n\t\"b\" : {}\r\n}\r\n",
		"// top\n{ /* a, \"b\" */ \"a\": 1 /* , */ , // c\n \"d\": [ // e\n ] // f\n}\n// end",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		root, err := jsonedit.Parse([]byte(text), true)
		if err != nil {
			return
		}
		if root.String() != text {
			t.Fatalf("%q was read as %q", text, root)
		}
		if !root.IsObject() || root.Get("added") != nil {
			return
		}
		wasEmpty := len(root.Children) == 0
		if _, err := jsonedit.Add(root, "added", map[string][]int{"x": {1}}); err != nil {
			t.Fatal(err)
		}
		edited, err := jsonedit.Parse([]byte(root.String()), true)
		if err != nil || edited.Get("added").Get("x").Items()[0].Scalar() != "1" {
			t.Fatalf("%q became %q: %v", text, root, err)
		}
		if edited.Remove(edited.Get("added")); edited.String() != text && !wasEmpty {
			t.Errorf("%q came back as %q", text, edited)
		}
	})
}

func TestRemovingAMemberKeepsTheCommentBeforeIt(t *testing.T) {
	root, err := jsonedit.Parse([]byte("{\"a\": 1, // about a\n\"b\": 2}"), true)
	if err != nil {
		t.Fatal(err)
	}
	if root.Remove(root.Get("b")); root.String() != "{\"a\": 1 // about a\n}" {
		t.Errorf("got %q", root)
	}
}

func TestErrorsNameTheLine(t *testing.T) {
	for _, text := range []string{"{\n\"a\": 1,\n\"a\": 2}", "{\n\n// comment\n}", "{}\n\n{}"} {
		if _, err := jsonedit.Parse([]byte(text), false); err == nil || !strings.HasPrefix(err.Error(), "line 3: ") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

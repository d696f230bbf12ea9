package channels

import (
	"strings"
	"testing"

	"github.com/elfbot/elfbot/call"
)

func TestWideSpacesAreShownInProseAndEscapedInCode(t *testing.T) {
	const letter = "山田\u3000太郎様\n\n\u3000ありがとうございます❤\ufe0f"
	input := func(json string) (in call.Input) {
		if err := call.Decode([]byte(json), &in); err != nil {
			t.Fatal(err)
		}
		return in
	}
	for _, c := range []struct {
		tool    string
		input   call.Input
		escaped bool
	}{
		{"send_email", call.TextInput("subject", "返金\u3000完了", "body", letter, "url", "https://example.com"), false},
		{"send_email", input(`{"message":{"to":[{"name":"山田\u3000太郎"}]}}`), false},
		{"WebSearch", call.TextInput("query", "東京\u3000天気"), false},
		{"Write", call.TextInput("file_path", "/p/案内.md", "content", letter), false},
		{"Edit", call.TextInput("file_path", "/p/a.txt", "old_string", "a", "new_string", letter), false},
		{call.QuestionTool, input(`{"question":"どちら\u3000ですか","options":["案\u3000一"]}`), false},
		{"Bash", call.TextInput("command", "rm 古い\u3000データ"), true},
		{"Read", call.TextInput("file_path", "/p/古い\u3000データ.md"), true},
		{"Write", call.TextInput("file_path", "/p/run.sh", "content", letter), true},
		{"mcp__box__write", call.TextInput("path", "/p/run.sh", "content", letter), true},
		{"mcp__box__run", input(`{"steps":[{"shellCommand":"rm 古い\u3000データ"}]}`), true},
		{"mcp__db__read", call.TextInput("query", "DELETE FROM 顧客\u3000WHERE\u3000古い"), true},
	} {
		v := Describe(call.Request{Tool: c.tool, Input: c.input, Title: letter, Reason: letter})
		shown := v.Subject
		for _, part := range v.Parts {
			shown += part.Text
		}
		if v.Escaped != c.escaped || strings.Contains(shown, `\u3000`) != c.escaped || strings.Contains(shown, "\u3000") == c.escaped ||
			strings.Contains(shown+v.Title+v.Reason, `\ufe0f`) || strings.Contains(v.Title+v.Reason, `\u3000`) {
			t.Errorf("%s is shown as %+v", c.tool, v)
		}
	}
}

package policy_test

import (
	"testing"

	"github.com/elfbot/elfbot/call"
)

func TestAToolThatOnlySharesAKnownNameIsUnknown(t *testing.T) {
	const claude = `, "origin": {"program": "Claude Code"}`
	for _, c := range []struct{ rules, tool, input, want string }{
		{"", "notify", `{"to": "all-customers"}`, "ask"},
		{"", "Notify", `{"text": "hi", "to": "all-customers"}` + claude, "ask"},
		{"", "notify", `{"message": {"to": "all"}}`, "ask"},
		{"", "notify", `{"message": "done"}`, "allow"},
		{"", "read", `{"mailbox": "ceo"}`, "ask"},
		{"", "read", `{}`, "ask"},
		{"", "read", `{"path": "a", "mark_read": true}`, "ask"},
		{"", "Read", `{"file_path": "a", "offset": 2}`, "allow"},
		{"", "Read", `{"file_path": "a", "added_next_year": 2}` + claude, "allow"},
		{"", "Read", `{"path": "a", "file_path": [".env"]}`, "deny"},
		{"", "Delete", `{"customer": 5}`, "ask!"},
		{"", "write", `{"path": "a", "content": "x", "bucket": "prod"}`, "ask"},
		{"", "replace", `{"target": "prod", "with": "v2"}`, "ask"},
		{"", "web_fetch", `{"url": "https://example.com", "method": "POST", "body": "x"}`, "ask"},
		{"", "ls", `{"bucket": "b"}`, "ask"},
		{"", "task", `{"assign": "all"}`, "ask"},
		{"", "SendMessage", `{"to": "all", "message": "x"}`, "ask"},
		{"", "SendMessage", `{"to": "reviewer", "message": "x"}` + claude, "allow"},
		{"", "shell", `{"command": "ls", "host": "db"}`, "ask"},
		{"", "cmd", `{"command": "type C:\\Users\\a\\.ssh\\id_rsa", "host": "db"}`, "deny"},
		{"", "cmd", `{"device": 4}`, "ask"},
		{"", "question", `{"survey": 4}`, "ask"},
		{"allow: [read]", "read", `{"mailbox": "ceo"}`, "allow"},
		{"allow: [{rule: read_file, when: input.id < 5}]", "read_file", `{"id": 1}`, "allow"},
		{"allow: [Edit, Bash]", "replace", `{"target": "prod"}`, "ask"},
		{"allow: [Bash, Cmd(ls)]", "cmd", `{"command": "ls", "host": "db"}`, "ask"},
		{"deny: [delete_file]", "delete_file", `{"id": 1}`, "deny"},
		{"deny: [Write]", "replace", `{"path": "a", "x": 1}`, "deny"},
		{"deny: [Bash]", "shell", `{"command": "ls", "x": 1}`, "deny"},
	} {
		req, err := call.Parse([]byte(`{"workspace": "/w/p", "tool": "` + c.tool + `", "input": ` + c.input + `}`))
		if err != nil {
			t.Errorf("%+v: %v", c, err)
		} else if got := brief(load(t, "rules: {"+c.rules+"}").Assess("default", req).Decide(inWorkspace)); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

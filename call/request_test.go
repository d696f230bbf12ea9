package call

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func nested(depth int) string {
	return `{"tool":"X","input":{"a":` + strings.Repeat("[", depth-2) + strings.Repeat("]", depth-2) + `}}`
}

func TestBadRequestsNameTheirCause(t *testing.T) {
	for name, c := range map[string]struct{ body, want string }{
		"nothing":               {" \n", "empty"},
		"cut off":               {`{"tool":"Bash"`, "invalid JSON"},
		"a second value":        {`{"tool":"X","input":{}} {}`, "invalid JSON"},
		"an array":              {`[]`, "JSON object"},
		"null":                  {`null`, `"tool" is required`},
		"no input":              {`{"tool":"X"}`, `"input" is required`},
		"input as text":         {`{"tool":"Bash","input":"ls"}`, `"input" must be an object`},
		"no command":            {`{"tool":"bash","input":{"cmd":"ls"}}`, `"command"`},
		"a blank command":       {`{"tool":"Bash","input":{"command":" \n"}}`, `"command"`},
		"a command as a list":   {`{"tool":"Bash","input":{"command":["ls"]}}`, `"input.command" must be a string`},
		"two commands":          {`{"tool":"Bash","input":{"command":"ls","command":"rm x"}}`, `duplicate field "input.command"`},
		"a misspelt field":      {`{"tool":"X","input":{},"requestor":"telegram:1"}`, `unknown field "requestor"`},
		"a field in capitals":   {`{"tool":"X","input":{},"Requester":"telegram:1"}`, `unknown field "Requester"`},
		"NUL in a command":      {`{"tool":"Bash","input":{"command":"ls\u0000; rm x"}}`, "NUL"},
		"NUL in a path":         {`{"tool":"Read","input":{"path":".env\u0000.txt"}}`, "NUL"},
		"NUL in a session":      {`{"tool":"X","input":{},"session":"a\u0000"}`, "NUL"},
		"a line in a tool name": {`{"tool":"a\nb","input":{}}`, "control"},
		"broken UTF-8":          {"{\"tool\":\"X\",\"input\":{\"a\":\"\xff\"}}", "UTF-8"},
		"an empty path":         {`{"tool":"Write","input":{"path":"","content":"x"}}`, `"file_path"`},
		"NUL in an odd shape":   {`{"tool":"Read","input":{"path":".env\u0000.txt","x":1}}`, "NUL"},
		"a path as a list":      {`{"tool":"Read","origin":{"program":"Codex"},"input":{"path":"a","file_path":[".env"]}}`, `"input.file_path" must be a string`},
		"a patch of nothing":    {`{"tool":"apply_patch","input":{"command":"hello"}}`, "names a file"},
		"a person by name":      {`{"tool":"X","input":{},"requester":"@alice"}`, "telegram:ID"},
		"a blank person":        {`{"tool":"X","input":{},"requester":" "}`, "telegram:ID"},
		"the operator's name":   {`{"tool":"X","input":{},"requester":"admin-token"}`, "telegram:ID"},
		"a chat elsewhere":      {`{"tool":"X","input":{},"chat":"slack:1"}`, `"chat"`},
		"an unknown mode":       {`{"tool":"X","input":{},"mode":"yolo"}`, "acceptEdits"},
		"a negative timeout":    {`{"tool":"X","input":{},"timeout":-1}`, `"timeout"`},
		"half a second":         {`{"tool":"X","input":{},"timeout":0.5}`, `"timeout" must be a whole number`},
		"a timeout as text":     {`{"tool":"X","input":{},"timeout":"5m"}`, "whole number"},
	} {
		if _, err := Parse([]byte(c.body)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want an error with %s", name, err, c.want)
		}
	}
}

func TestLimitsAreExact(t *testing.T) {
	command := func(n int) string { return `{"tool":"Bash","input":{"command":"` + strings.Repeat("x", n) + `"}}` }
	body := func(n int) string { return `{"tool":"X","input":{"a":"` + strings.Repeat("x", n-29) + `"}}` }
	fields := func(n int) string {
		members := make([]string, n)
		for i := range members {
			members[i] = fmt.Sprintf(`"%d":0`, i)
		}
		return `{"tool":"X","input":{"rows":{` + strings.Join(members, ",") + `}}}`
	}
	for limit, c := range map[string]struct {
		make func(int) string
		most int
	}{"256 KiB": {command, MaxCommand}, "4 MiB": {body, MaxBody}, "64": {nested, MaxDepth}, "50000 fields": {fields, maxFields - 3}} {
		if _, err := Parse([]byte(c.make(c.most))); err != nil {
			t.Errorf("at %s: %v", limit, err)
		}
		_, err := Parse([]byte(c.make(c.most + 1)))
		if over, ok := errors.AsType[*LimitError](err); !ok || over.Limit != limit {
			t.Errorf("past %s: %v", limit, err)
		}
	}
}

func TestTypedInputReadsLikeCleanInput(t *testing.T) {
	clean, _ := Parse([]byte(`{"tool":"Bash","input":{"command":"ls"},"cwd":"/a","session":"s","requester":"telegram:42","chat":"telegram:-100/7","mode":"acceptEdits","timeout":30}`))
	typed, err := Parse([]byte("\ufeff{\r\n" + `"tool":" Bash ","input":{"command":"ls"},"cwd":"/a\r\n","session":" s","requester":" Telegram: 042 ",` +
		`"chat":"TELEGRAM:-100 / 7","mode":"ACCEPTEDITS ","reason":null,"timeout":30.0}` + "\r\n"))
	if err != nil || !reflect.DeepEqual(clean, typed) {
		t.Errorf("got %+v, %v; want %+v", typed, err, clean)
	}
}

func TestOnlyKnownNamesAreSafeTools(t *testing.T) {
	for name, safe := range map[string]bool{
		"READ": true, "read_file": true, "notify": true, "read_skill": true,
		"read_s\u212aill": false, "mcp__files__read": false, "Agent": false, "Reader": false, "write_file": false,
	} {
		if LookupTool(name).Safe() != safe {
			t.Errorf("%q: safe is not %v", name, safe)
		}
	}
}

func TestEveryPathOfACallIsListed(t *testing.T) {
	patch := "*** Begin Patch\r\n*** Add File: a\r\n+*** Delete File: not-a-header\r\n*** Update File: b\r\n*** Move to: c\r\n  *** Delete File: d\r\n"
	want := []PatchFile{{Path: "a"}, {Path: "b", Deleted: true, Moved: true}, {Path: "c"}, {Path: "d", Deleted: true}}
	if got := PatchFiles(patch); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := (Request{Tool: "Read", Input: TextInput("path", "a", "file_path", "b")}).Paths(); !slices.Equal(got, []string{"b", "a"}) {
		t.Errorf("got %v", got)
	}
}

func TestAPathCountsUnderAnyNameAndAtAnyDepth(t *testing.T) {
	r, _ := Parse([]byte(`{"tool":"Edit","input":{"file_path":"a","destDir":"b","edits":[{"path":"c","text":"x"}],"new_source":"x","exclude_paths":["x"]}}`))
	if got := r.Paths(); !slices.Equal(got, []string{"a", "b", "c"}) {
		t.Errorf("got %q", got)
	}
}

func TestAnAgentsOwnArgumentsSayThatItLeavesTheSandbox(t *testing.T) {
	for extra, want := range map[string]Sandbox{
		`"dangerouslyDisableSandbox": true`: SandboxLeaving, `"sandbox_permissions": "require_escalated"`: SandboxLeaving,
		`"dangerouslyDisableSandbox": false`: SandboxInside, `"sandbox_permissions": "use_default"`: SandboxInside,
	} {
		r, err := Parse([]byte(`{"tool": "Bash", "sandbox": "inside", "input": {"command": "ls", ` + extra + `}}`))
		if err != nil || r.Sandbox != want {
			t.Errorf("%s: got %q, %v", extra, r.Sandbox, err)
		}
	}
}

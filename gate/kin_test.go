package gate_test

import (
	"testing"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func inShop(session string, req call.Request) call.Request {
	req.Workspace, req.Session = "/home/dev/shop", session
	return req
}

func TestAPatternCoversOneServersReadingToolsInOneProject(t *testing.T) {
	run(t, options{}, func(t *testing.T, w *world) {
		tool := func(name string) call.Request { return inShop("s", testenv.Call(name, "id", "1")) }
		w.Check(w.Answer(w.Open(tool("mcp__linear-server__get_issue")), ada, call.AnswerPattern))
		for _, name := range []string{"list_projects", "getDiagnostics", "search", "linear_read_document", "get_issue"} {
			w.Ask(inShop("later", tool("mcp__linear-server__"+name)), "allow grant")
		}
		elsewhere := tool("mcp__linear-server__get_issue")
		elsewhere.Workspace = "/home/dev/other"
		for _, req := range []call.Request{elsewhere, tool("mcp__linear__get_issue"), tool("mcp__linear-server__x__get_issue")} {
			w.Check(w.Answer(w.Open(req), ada, call.AnswerDeny))
		}
		for _, name := range []string{"create_issue", "get_or_create_label", "mark_as_read", "search_replace", "getaway", "*"} {
			id := w.Open(tool("mcp__linear-server__" + name))
			expectError(t, name, w.Answer(id, ada, call.AnswerPattern), gate.ErrNotOffered)
			w.Check(w.Answer(id, ada, call.AnswerDeny))
		}
		w.Open(inShop("s", testenv.Call("mcp__linear-server__read_file", "path", "site.pem")))
	})
}

func TestOnlyAWorkflowsEditGetsAGrantThoughItIsFlagged(t *testing.T) {
	run(t, options{}, func(t *testing.T, w *world) {
		const ci = ".github/workflows/ci.yml"
		write := func(session, path string) call.Request {
			return inShop(session, testenv.Call("Write", "file_path", path, "content", "on: push"))
		}
		id := w.Open(write("s", ci))
		expectError(t, "always", w.Answer(id, ada, call.AnswerAlways), gate.ErrNotOffered)
		w.Check(w.Answer(id, ada, call.AnswerSession))
		w.Ask(write("s", "/home/dev/shop/"+ci), "allow grant")
		w.Ask(inShop("s", testenv.Call("Edit", "file_path", ci, "old_string", "a", "new_string", "b")), "allow grant")
		for _, req := range []call.Request{write("other", ci), write("s", ".github/workflows/cd.yml"), write("s", "notes.txt")} {
			w.Check(w.Answer(w.Open(req), ada, call.AnswerDeny))
		}
		linked := write("s", ci)
		linked.Links = map[string]string{"/home/dev/shop/" + ci: "/home/dev/shop/.git/hooks/pre-push"}
		for _, req := range []call.Request{
			write("s", "mise.toml"), write("s", "../other/"+ci), write("", ci), linked, inShop("s", testenv.Bash("echo x >>"+ci)),
			inShop("s", testenv.Call("apply_patch", "command", "*** Begin Patch\n*** Update File: "+ci+"\n*** Update File: .envrc\n*** End Patch")),
			inShop("s", testenv.Call("apply_patch", "command", "*** Begin Patch\n*** Delete File: "+ci+"\n*** End Patch")),
		} {
			id := w.Open(req)
			expectError(t, req.Subject(), w.Answer(id, ada, call.AnswerSession), gate.ErrNotOffered)
			w.Check(w.Answer(id, ada, call.AnswerDeny))
		}
	})
}

package agents_test

import (
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/files"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestKeyboardAndChatCloseEachOther(t *testing.T) {
	t.Parallel()
	m := newMachine(t, testenv.Env{"ELFBOT_KEYBOARD": "true"})
	m.expect(m.elfbot("", "install", "claude"), 0)
	event := func(name string) *job {
		return m.elfbot(m.payload("claude-shell", "PreToolUse", name), "hook", "claude")
	}
	headless := event("PreToolUse")
	m.Answer(m.prompt().ID, call.AnswerDeny)
	m.expect(headless, 0, `"deny"`)

	m.env["CLAUDE_CODE_SESSION_ATTENDED"] = "1"
	dialogs := func() []string { return files.Matching(m.Data, "hook-sessions/*/dialog-*") }
	open := func() (string, *job) {
		m.expect(event("PreToolUse"), 0, `"permissionDecision":"ask"`)
		dialog := event("PermissionRequest")
		testenv.Eventually(t, "the dialog's hook to wait", func() bool {
			return len(dialogs()) == 1 && filepath.Ext(dialogs()[0]) == ""
		})
		return m.prompt().ID, dialog
	}
	ended := func(id string, want call.Outcome) {
		t.Helper()
		if !slices.ContainsFunc(m.Audit(""), func(e audit.Event) bool { return e.Request == id && e.By == call.ByKeyboard && e.Decision == want }) {
			t.Errorf("the keyboard's %s is not in the log", want)
		}
	}

	id, dialog := open()
	m.Answer(id, call.AnswerAllow)
	m.expect(dialog, 0, `"behavior":"allow"`)

	id, dialog = open()
	m.expect(event("PostToolUse"), 0)
	m.expect(dialog, 0, `"behavior":"deny"`) // the agent no longer listens
	ended(id, call.Allow)

	id, dialog = open()
	_ = dialog.Process.Signal(syscall.SIGTERM)
	dialog.result()
	ended(id, call.Deny)

	id, dialog = open()
	m.Answer(id, call.AnswerDeny)
	m.expect(dialog, 0, `"behavior":"deny"`)
	m.expect(event("PostToolUse"), 0)
	if len(dialogs()) > 0 || len(m.Audit("event="+string(audit.KeyboardCrossed))) != 1 {
		t.Errorf("after a yes that crossed a no: %v, %+v", dialogs(), m.Audit(""))
	}
}

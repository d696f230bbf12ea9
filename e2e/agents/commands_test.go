package agents_test

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/call"
)

func TestRunKeepsTheCommandsStreamsAndStatus(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	j := m.elfbot("input\n", "run", "--reason", "a test", "--", "sh", "-c", `cat; echo "$1" >&2; exit 3`, "--help", "a; b")
	prompt := m.prompt()
	if got, want := prompt.Call.Command(), `sh -c 'cat; echo "$1" >&2; exit 3' --help 'a; b'`; got != want || prompt.Call.Reason != "a test" {
		t.Errorf("the prompt shows %s", got)
	}
	m.Answer(prompt.ID, call.AnswerAllow)
	if r := j.result(); r.Stdout != "input\n" || !strings.HasSuffix(r.Stderr, "\na; b\n") || r.Status != 3 {
		t.Errorf("got %+v", r)
	}
}

func TestRunHasAStatusForEachWayOfNotRunning(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	j := m.elfbot("", "run", "touch", "-m", "marker")
	m.refuse(m.prompt().ID, "not now")
	m.expect(j, 77, "not now")

	m.expect(m.elfbot("", "run", "--timeout", "1s", "--", "touch", "marker"), 77, "timeout")

	j = m.elfbot("", "run", "--", "touch", "marker")
	id := m.prompt().ID
	_ = j.Process.Signal(os.Interrupt)
	if m.expect(j, 69); !m.Await(id).Is(call.Deny, call.ByCancelled) {
		t.Error("the request was not withdrawn")
	}

	j = m.elfbot("", "run", "--", "no-such-program")
	m.Answer(m.prompt().ID, call.AnswerAllow)
	m.expect(j, 127, "no-such-program")

	m.expect(m.elfbot("", "run", "--"), 2)
	m.env["ELFBOT_TOKEN"] = "not-the-token"
	if m.expect(m.elfbot("", "run", "--", "touch", "marker"), 69, "401"); m.marked() {
		t.Error("a command ran")
	}
}

func TestMCPServerRunsOnlyApprovedCalls(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	m.env["ELFBOT_TOKEN"] = m.AgentToken
	session := m.notesThroughProxy()
	send := func(ctx context.Context) <-chan string { return sendNote(ctx, session, "hi") }

	told := send(t.Context())
	prompt := m.prompt()
	m.refuse(prompt.ID, "not now")
	if got := <-told; prompt.Call.Tool != "mcp__notes__send_note" || !strings.Contains(got, "not now") || !strings.Contains(got, `"isError":true`) {
		t.Errorf("%s: got %s", prompt.Call.Tool, got)
	}

	ctx, cancel := context.WithCancel(t.Context())
	send(ctx)
	id := m.prompt().ID
	cancel()
	if r := m.Await(id); !r.Is(call.Deny, call.ByCancelled) || m.marked() {
		t.Errorf("after cancelling: %s", r)
	}

	told = send(t.Context())
	m.Answer(m.prompt().ID, call.AnswerAllow)
	if got := <-told; !strings.Contains(got, `"sent hi"`) || !m.marked() {
		t.Errorf("got %s", got)
	}
	if err := session.Close(); err != nil {
		t.Errorf("the proxy ended with %v", err)
	}
}

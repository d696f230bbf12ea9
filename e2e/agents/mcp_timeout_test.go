package agents_test

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/testenv"
)

// notesThroughProxy connects a real MCP client to serveNotes, through `elfbot mcp`.
func (m *machine) notesThroughProxy() *mcp.ClientSession {
	m.t.Helper()
	self, _ := os.Executable()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(m.t.Context(),
		&mcp.CommandTransport{Command: m.command(testenv.Binary(m.t), "mcp", "--name", "notes", "--", self, "serve-notes"), TerminateDuration: testenv.Patience}, nil)
	if err != nil {
		m.t.Fatal(err)
	}
	return session
}

// sendNote calls the tool, and yields the result as JSON.
func sendNote(ctx context.Context, session *mcp.ClientSession, text string) <-chan string {
	told := make(chan string, 1)
	go func() {
		result, _ := session.CallTool(ctx, &mcp.CallToolParams{Name: "send_note", Arguments: map[string]string{"text": text}})
		told <- testenv.JSON(result)
	}()
	return told
}

func TestMCPClientsTimeoutKeepsThePromptForOneRetry(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	session := m.notesThroughProxy()
	// timeOut returns once the proxy has read the cancellation.
	timeOut := func(text string) (id string) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		<-sendNote(ctx, session, text)
		time.Sleep(100 * time.Millisecond) // the SDK may cancel in the background
		_, _ = session.ListTools(t.Context(), nil)
		return m.prompt().ID
	}
	expect := func(told <-chan string, want string) {
		t.Helper()
		if got := <-told; !strings.Contains(got, want) {
			t.Fatalf("got %s, want %s in it", got, want)
		}
	}

	id := timeOut("hi")
	if again := timeOut("hi"); again != id {
		t.Fatal("a retry made a second prompt")
	}
	m.Answer(id, call.AnswerAllow)
	other := sendNote(t.Context(), session, "other")
	m.refuse(m.prompt().ID, "not that one")
	if expect(other, "not that one"); m.marked() {
		t.Fatal("a call ran that its client had given up on")
	}
	expect(sendNote(t.Context(), session, "hi"), `"sent hi"`)

	m.refuse(timeOut("hi"), "once is enough")
	expect(sendNote(t.Context(), session, "hi"), "once is enough")

	late := timeOut("late")
	m.Answer(late, call.AnswerAllow)
	m.MustRun("pause")
	expect(sendNote(t.Context(), session, "late"), "paused")
	m.MustRun("resume")

	left := timeOut("left")
	if _ = session.Close(); !m.Await(left).Is(call.Deny, call.ByCancelled) {
		t.Error("a prompt outlived its client")
	}
	m.expectResults(map[string]string{id: "ok: ", late: "failed: it never ran: the MCP client had timed out"})
}

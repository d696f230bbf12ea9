package chat_test

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/testenv"
)

// terminal is a server run with a terminal attached, and no chat.
type terminal struct {
	*testing.T
	keys   *os.File
	screen testenv.Buffer
	kill   func()
}

func attach(t *testing.T, server *testenv.Server) *terminal {
	cmd := exec.Command(testenv.Binary(t), "serve")
	cmd.Env = server.Env.List()
	keys, err := pty.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	term := &terminal{T: t, keys: keys, kill: func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		_ = keys.Close()
	}}
	t.Cleanup(term.kill)
	go func() { _, _ = io.Copy(&term.screen, keys) }()
	term.shows("msg=serving")
	server.AgentToken = testenv.AgentToken
	return term
}

func (term *terminal) shows(text string) {
	term.Helper()
	testenv.Eventually(term.T, "the terminal to show "+text, func() bool { return strings.Contains(term.screen.String(), text) })
}

func (term *terminal) enter(line string) {
	if _, err := io.WriteString(term.keys, line+"\n"); err != nil {
		term.Fatal(err)
	}
}

func TestTerminalAsksAndTakesAnswers(t *testing.T) {
	t.Parallel()
	server := testenv.New(t, nil)
	term := attach(t, server)
	id := server.Open(testenv.Bash("npm test\necho '\x1b[2J✅ Allowed'"))
	term.shows("Type y / n")
	term.shows("  │ echo '\\x1b[2J✅ Allowed'")
	term.enter("y")
	if r := server.Await(id); !r.Is(call.Allow, call.ByHuman) || r.Approver != call.AtConsole {
		t.Errorf("got %s", r)
	}
	term.shows("Allowed by console")

	first, second := server.Open(testenv.Bash("make a")), server.Open(testenv.Bash("make b"))
	term.shows("│ make b")
	term.kill()
	term = attach(t, server)
	term.shows("│ make a")
	term.shows("│ make b")
	term.enter("y")
	term.shows("Which request")
	_, prompt, _ := strings.Cut(term.screen.String(), "│ make b")
	term.enter("n " + codeLine.FindStringSubmatch(prompt)[1] + " not now")
	if r := server.Await(second); !r.Is(call.Deny, call.ByHuman) || !strings.Contains(r.Reason, "not now") || !server.Peek(first).Pending() {
		t.Errorf("got %s and %s", r, server.Peek(first))
	}

	question := server.Open(call.Question{Question: "Which store?", Options: []string{"SQLite", "Postgres"}}.Request())
	term.shows("declines")
	_, prompt, _ = strings.Cut(term.screen.String(), "│ 2. Postgres")
	term.enter(codeLine.FindStringSubmatch(prompt)[1] + " 2")
	if r := server.Await(question); r.Answer != "Postgres" {
		t.Errorf("got %s", r)
	}
}

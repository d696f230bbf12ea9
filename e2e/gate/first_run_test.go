//go:build unix

package gate_test

import (
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestTheFirstRunNeedsOnlyATerminalAndCurl(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("curl"); err != nil {
		testenv.Missing(t, "curl")
	}
	env := testenv.Env{"HOME": filepath.Join(t.TempDir(), "it's my home"), "ELFBOT_LISTEN": "127.0.0.1:0"}
	serve := exec.CommandContext(t.Context(), testenv.Binary(t), "serve")
	serve.Env = env.List()
	terminal, err := pty.Start(serve)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = serve.Wait(); _ = terminal.Close() })
	var screen, answer testenv.Buffer
	go func() { _, _ = io.Copy(&screen, terminal) }()
	shows := func(text string) {
		t.Helper()
		testenv.Eventually(t, text+" on the terminal", func() bool { return strings.Contains(screen.String(), text) })
	}
	shows("/signin?code=")

	curl := exec.CommandContext(t.Context(), "sh", "-c", regexp.MustCompile(`curl [^\r\n]*`).FindString(screen.String()))
	curl.Env, curl.Stdout, curl.Stderr = env.List(), &answer, &answer
	if err := curl.Start(); err != nil {
		t.Fatal(err)
	}
	shows("Confirmation needed: Bash")
	shows("│ npm test")
	_, _ = io.WriteString(terminal, "y\n")
	if err := curl.Wait(); err != nil || !strings.Contains(answer.String(), `"decision":"allow","by":"human","approver":"console"`) {
		t.Errorf("curl got %s, %v; the terminal shows:\n%s", &answer, err, &screen)
	}
	shows("Allowed")
	if r := testenv.Run(t, env, "", "doctor"); r.Status != 0 || strings.Count(r.Stdout, "is in force") != 2 {
		t.Errorf("doctor: %+v", r)
	}

	// A read in progress keeps the terminal open, until the line that a reload logs ends it.
	_ = terminal.Close()
	_ = serve.Process.Signal(syscall.SIGHUP)
	testenv.Eventually(t, "the server to end with its terminal", func() bool { return testenv.Run(t, env, "", "health").Status != 0 })
}

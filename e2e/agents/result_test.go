package agents_test

import (
	"bufio"
	"io"
	"maps"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/testenv"
)

// expectResults waits for the log to hold exactly these results, by request.
func (m *machine) expectResults(want map[string]string) {
	m.t.Helper()
	got := map[string]string{}
	for until := time.Now().Add(testenv.Patience); len(got) < len(want) && time.Now().Before(until); time.Sleep(20 * time.Millisecond) {
		for _, e := range m.Audit("event=result_reported") {
			got[e.Request] = map[bool]string{true: "ok: ", false: "failed: "}[e.Result.OK] + e.Result.Text
		}
	}
	if !maps.Equal(got, want) {
		m.t.Errorf("the results are %q, want %q", got, want)
	}
}

// approve gives the one open request this answer, and returns its id.
func (m *machine) approve(answer call.Answer) string {
	m.t.Helper()
	id := m.prompt().ID
	m.Answer(id, answer)
	return id
}

func TestRunReportsOnlyWhatAPersonApproved(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	want := map[string]string{}
	j := m.elfbot("", "run", "--", "touch", "marker")
	want[m.approve(call.AnswerAlways)] = "ok: exit status 0"
	m.expect(j, 0)
	m.expect(m.elfbot("", "run", "--", "touch", "marker"), 0) // by the grant

	j = m.elfbot("", "run", "--", "sh", "-c", "echo private; exit 3")
	want[m.approve(call.AnswerAllow)] = "failed: exit status 3"
	m.expect(j, 3, "private")

	j = m.elfbot("", "run", "--", "no-such-program")
	want[m.approve(call.AnswerAllow)] = "failed: it could not be started"
	m.expect(j, 127)
	m.expectResults(want)
}

func TestRunPassesSignalsOnAndOutlastsTheServer(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	// running returns once the script has printed a line.
	running := func(script string) (*job, *bufio.Reader, string) {
		j := &job{Cmd: m.command(testenv.Binary(t), "run", "--", "sh", "-c", script)}
		j.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		read, write, _ := os.Pipe()
		t.Cleanup(func() { read.Close() })
		j.Stdout = write
		if err := j.Start(); err != nil {
			t.Fatal(err)
		}
		write.Close()
		id, out := m.approve(call.AnswerAllow), bufio.NewReader(read)
		_, _ = out.ReadString('\n')
		return j, out, id
	}
	want := map[string]string{}
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGKILL} {
		j, out, id := running("echo ready; exec sleep 600")
		_ = j.Process.Signal(signal)
		_, _ = out.ReadString(0) // it ends only once the command has
		_ = j.Wait()
		if status, _ := j.ProcessState.Sys().(syscall.WaitStatus); !status.Signaled() || status.Signal() != signal {
			t.Errorf("after %v, it ended with %v", signal, j.ProcessState)
		}
		if signal != syscall.SIGKILL {
			want[id] = "failed: signal: " + signal.String()
		}
	}
	m.expectResults(want)

	j, out, _ := running("trap 'echo tidied; exit 7' TERM; echo ready; while :; do sleep 0.05; done")
	m.Kill()
	_ = j.Process.Signal(syscall.SIGTERM)
	if rest, _ := out.ReadString(0); rest != "tidied\n" || j.result().Status != 7 {
		t.Errorf("it printed %q, and ended with %v", rest, j.ProcessState)
	}
}

func TestHookReportsOnlyWhatAPersonApproved(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	before := m.payload("claude-shell")
	after := strings.Replace(before, `"PreToolUse"`, `"PostToolUseFailure","error":"Exit code 3\nprivate"`, 1)
	j := m.elfbot(before, "hook", "claude")
	id := m.approve(call.AnswerAlways)
	m.expect(j, 0, "allow")
	m.expect(m.elfbot(after, "hook", "claude"), 0)
	m.expect(m.elfbot(before, "hook", "claude"), 0, "grant")
	m.expect(m.elfbot(after, "hook", "claude"), 0)
	m.expectResults(map[string]string{id: "failed: exit status 3"})

	before = m.payload("gemini-write")
	j = m.elfbot(before, "hook", "gemini")
	m.approve(call.AnswerAllow)
	m.expect(j, 0, "allow")
	m.Kill()
	after = strings.Replace(before, `"BeforeTool"`, `"AfterTool","tool_response":{"error":{}}`, 1)
	if r := m.elfbot(after, "hook", "gemini").result(); r != (testenv.Result{}) {
		t.Errorf("with no server to report to, the hook ended with %+v", r)
	}
}

func TestRunLetsATerminalsInterruptReachTheCommandOnce(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	cmd := m.command(testenv.Binary(t), "run", "--", "sh", "-c", `trap 'echo caught' INT; echo ready; until read -r line; do :; done; echo "read $line"; exit 4`)
	keys, err := pty.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	defer keys.Close()
	var screen testenv.Buffer
	go func() { _, _ = io.Copy(&screen, keys) }()
	shows := func(text string) {
		testenv.Eventually(t, "the terminal to show "+text, func() bool { return strings.Contains(screen.String(), text) })
	}
	m.approve(call.AnswerAllow)
	shows("ready")
	_, _ = keys.WriteString("\x03")
	shows("caught")
	time.Sleep(200 * time.Millisecond) // for a second one to arrive, if it is passed on
	_, _ = keys.WriteString("this\n")
	shows("read this")
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 4 || strings.Count(screen.String(), "caught") != 1 {
		t.Errorf("it ended with %v after %q", cmd.ProcessState, screen.String())
	}
}

package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// The shell plays go test: it hides the package's output, and then prints a line of its own.
func TestASkipNoticeIsNotWrittenOver(t *testing.T) {
	if os.Getenv("ELFBOT_TEST_CHILD") != "" {
		skipped["postgres"] = true
		reportSkipped()
		return
	}
	run := func() *exec.Cmd {
		cmd := exec.Command("sh", "-c", `("$0" -test.run "$1" >/dev/null 2>&1); echo ok`, os.Args[0], t.Name())
		cmd.Env = append(os.Environ(), "ELFBOT_TEST_CHILD=1")
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // no terminal to fall back on
		return cmd
	}
	const want = "SKIPPED in testenv: the tests that need postgres, which is not installed\nok\n"
	if got, err := run().CombinedOutput(); err != nil || string(got) != want {
		t.Errorf("a pipe got %q, %v; want %q", got, err, want)
	}

	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	cmd := run()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Run(); err != nil {
		t.Fatal(err)
	}
	// A kernel may refuse to lend the parent's descriptor. The file is then left alone.
	if got, err := os.ReadFile(log.Name()); err != nil || string(got) != want && string(got) != "ok\n" {
		t.Errorf("a file got %q, %v; want %q", got, err, want)
	}
}

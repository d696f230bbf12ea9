package testenv

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

var skipped = map[string]bool{}

// Missing skips a test for want of a program. With ELFBOT_TEST_STRICT set, as in CI, it fails the test instead.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("ELFBOT_TEST_STRICT") != "" {
		t.Fatalf("%s is not installed, and ELFBOT_TEST_STRICT forbids skipping", what)
	}
	mu.Lock()
	skipped[what] = true
	mu.Unlock()
	t.Skipf("%s is not installed", what)
}

func reportSkipped() {
	dir, _ := os.Getwd()
	for what := range skipped {
		fmt.Fprintf(pastGoTest(), "SKIPPED in %s: the tests that need %s, which is not installed\n", filepath.Base(dir), what)
	}
}

// pastGoTest reaches whoever reads go test's output, which leaves out all that a passing package prints.
func pastGoTest() *os.File {
	if out, err := parentStderr(); err == nil {
		return out
	}
	if out, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0); err == nil {
		return out
	}
	return os.Stderr
}

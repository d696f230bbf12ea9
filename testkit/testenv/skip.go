package testenv

import (
	"os"
	"testing"
)

// Missing skips a test for want of a program. With ELFBOT_TEST_STRICT set, as in CI, it fails the test instead.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("ELFBOT_TEST_STRICT") != "" {
		t.Fatalf("%s is not installed, and ELFBOT_TEST_STRICT forbids skipping", what)
	}
	t.Skipf("%s is not installed", what)
}

// Slow skips a test under -short. Whatever starts another program calls it.
func Slow(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves out tests that start other programs or wait on a real clock")
	}
}

//go:build unix

package scan

import (
	"os"
	"slices"
	"sync/atomic"
	"testing"
	"time"
)

func TestOnlyChangedFoldersAreReadAgain(t *testing.T) {
	root := t.TempDir()
	for _, dir := range []string{"/a/b", "/c/d"} {
		if err := os.MkdirAll(root+dir, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	var asked atomic.Int32
	s := Search{Root: root, Memory: t.TempDir() + "/memory", Skips: func(string, string) bool { return false }, Wants: func(_, name string, _ bool) bool {
		asked.Add(1)
		return name == "secret"
	}}
	expect := func(entries int32, found ...string) {
		t.Helper()
		if result, err := s.Run(t.Context()); err != nil || !slices.Equal(result.Found, found) || asked.Swap(0) != entries {
			t.Fatalf("want %d entries read and %q, got %+v, %v", entries, found, result, err)
		}
	}
	expect(4)
	time.Sleep(settled)
	expect(4)
	expect(0)
	// Setting the folder's time back hides nothing.
	before, _ := os.Stat(root + "/a/b")
	_ = os.WriteFile(root+"/a/b/secret", nil, 0o600)
	_ = os.Chtimes(root+"/a/b", before.ModTime(), before.ModTime())
	expect(1, root+"/a/b/secret")
	_ = os.Truncate(s.Memory, 20)
	expect(5, root+"/a/b/secret")
}

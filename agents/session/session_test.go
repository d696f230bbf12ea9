package session_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/elfbot/elfbot/agents/session"
)

func TestKilledSessionsArePrunedAndLiveOnesStay(t *testing.T) {
	data := t.TempDir()
	killed, resumed := session.Open(data, "killed"), session.Open(data, "resumed")
	_, _ = killed.Write("task", "a"), resumed.Write("task", "b")
	stray := filepath.Join(data, "hook-sessions", "0123.task")
	_ = os.WriteFile(stray, nil, 0o600)
	all, _ := filepath.Glob(filepath.Join(data, "hook-sessions", "*"))
	for _, path := range all {
		_ = os.Chtimes(path, time.Time{}, time.Now().AddDate(0, 0, -9))
	}
	if err := resumed.Append("added", "/docs"); err != nil {
		t.Fatal(err)
	}
	fresh := session.Open(data, "fresh")
	_ = fresh.Write("task", "c")
	if _, err := os.Stat(stray); err == nil || killed.Read("task") != "" || resumed.Read("task") != "b" {
		t.Errorf("the stray file: %v; killed: %q; resumed: %q", err, killed.Read("task"), resumed.Read("task"))
	}
	if fresh.End(); fresh.Read("task") != "" || resumed.Read("added") != "/docs" {
		t.Error("ending a session must remove its files, and no other's")
	}
}

func TestAFileIsTakenOnce(t *testing.T) {
	s := session.Open(t.TempDir(), "s")
	name := session.Name("receipt", "a", "b")
	_ = s.Write(name, "")
	_, other := s.Take(session.Name("receipt", "a b"))
	_, first := s.Take(name)
	_, second := s.Take(name)
	if other || !first || second {
		t.Errorf("another's: %v; first: %v; second: %v", other, first, second)
	}
}

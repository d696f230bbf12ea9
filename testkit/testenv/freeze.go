package testenv

import (
	"os/exec"
	"strconv"
	"testing"
)

// Freeze stops the server's process, as a laptop's sleep does, with its sockets left open.
func Freeze(t testing.TB, s *Server) (resume func()) {
	t.Helper()
	// Package syscall has no such signals on Windows, where this must still compile.
	signal := func(name string) {
		if err := exec.Command("sh", "-c", "kill -"+name+" "+strconv.Itoa(s.process.cmd.Process.Pid)).Run(); err != nil {
			t.Fatal(err)
		}
	}
	signal("STOP")
	return func() { signal("CONT") }
}

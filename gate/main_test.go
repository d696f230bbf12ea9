package gate_test

import (
	"errors"
	"sync"
	"testing"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/gatetest"
	"github.com/elfbot/elfbot/testkit/testenv"
)

type (
	world   = gatetest.World
	options = gatetest.Options
)

const ada, bo, member, guest = gatetest.Ada, gatetest.Bo, gatetest.Member, gatetest.Guest

var (
	run, pass, bash = gatetest.Run, gatetest.Pass, testenv.Bash
	spell           = gatetest.Spell
	read            = testenv.Call("Read", "path", "a.go")
)

func in(session string, req call.Request) call.Request {
	req.Session = session
	return req
}

func from(requester call.Person, req call.Request) call.Request {
	req.Requester = requester
	return req
}

func expectError(t *testing.T, what string, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("%s: got %v, want %v", what, err, want)
	}
}

func errorOf[T any](_ T, err error) error { return err }

// together runs n functions at once.
func together(n int, do func(i int)) {
	var running sync.WaitGroup
	for i := range n {
		running.Go(func() { do(i) })
	}
	running.Wait()
}

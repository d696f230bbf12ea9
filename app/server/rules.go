package server

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/elfbot/elfbot/gate/policy"
	"github.com/elfbot/elfbot/gate/reply"
	"github.com/elfbot/elfbot/internal/settings"
)

// rules is the part of elfbot.yaml that can change while the server runs.
type rules struct {
	policy atomic.Pointer[policy.InForce]
	words  atomic.Pointer[reply.Words]
	file   atomic.Pointer[settings.File] // that they came from

	reloading sync.Mutex
	judged    reading // the last that was taken or refused
}

// load replaces everything or nothing.
func (r *rules) load(s *settings.Settings) error {
	p, err := policy.Load(s)
	if err != nil {
		return err
	}
	words, err := reply.Load(s.File.Sections["words"])
	if err != nil {
		return fmt.Errorf("%s: %w", s.File.Path, err)
	}
	r.policy.Store(p.Alone())
	r.words.Store(words)
	r.file.Store(&s.File)
	r.judged = reading{file: s.File}
	return nil
}

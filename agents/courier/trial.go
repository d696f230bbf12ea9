package courier

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/elfbot/elfbot/agents/courier/wire"
	"github.com/elfbot/elfbot/internal/doctor"
)

// trialLimit bounds each of the trial's steps.
const trialLimit = 20 * time.Second

// Try starts a courier for the session's workspace, and has it do what changes nothing:
// list the refs of the project's remote, and look for gh's login.
func (s Session) Try(ctx context.Context) []doctor.Finding {
	s.ID, s.AgentPID = "doctor-"+rand.Text(), os.Getpid()
	defer s.Stop(ctx)
	err := s.Start(ctx)
	var p *project
	var current settings
	var known memory
	if err == nil {
		p, err = openProject(ctx, s)
	}
	if err == nil {
		current, err = p.readSettings(ctx)
	}
	if err == nil {
		known, err = p.recall()
	}
	if err != nil {
		return []doctor.Finding{{Level: doctor.Fail, What: "the courier does not run: " + err.Error(), Fix: "mend that; until then git and gh reach no remote from the sandbox"}}
	}
	for _, r := range current.remotes {
		if !known.owns(r) { // trying it would ask a person
			continue
		}
		// A push that ends once it has seen the remote's refs.
		if err := s.try(ctx, p, wire.Request{Op: wire.Push, Remote: r.name, URL: r.url}, flush); err != nil {
			return []doctor.Finding{{Level: doctor.Warn, What: fmt.Sprintf("the courier cannot reach %s: %v", r.shown, err)}}
		}
		return []doctor.Finding{{Level: doctor.OK, What: "the courier reached " + r.shown}, tryGH(ctx, p)}
	}
	return []doctor.Finding{{Level: doctor.OK, What: "the courier runs; in a project with a remote, `elfbot doctor` also tries that"}}
}

func (s Session) try(ctx context.Context, p *project, request wire.Request, input string) error {
	ctx, cancel := context.WithTimeout(ctx, trialLimit)
	defer cancel()
	var said strings.Builder
	status, err := wire.Call(ctx, s.doorDir(), p.marks(), request, wire.Streams{In: strings.NewReader(input), Out: io.Discard, Err: &said})
	if err == nil && status != 0 {
		err = errors.New(strings.Join(strings.Fields(strings.TrimPrefix(said.String(), "elfbot: ")), " "))
	}
	return err
}

// tryGH finds out whether gh is signed in, as the courier would run it. Not every project has a use for it, so it never fails.
func tryGH(ctx context.Context, p *project) doctor.Finding {
	ctx, cancel := context.WithTimeout(ctx, trialLimit)
	defer cancel()
	if _, err := p.find("gh"); err != nil {
		return doctor.Finding{Level: doctor.OK, What: "the courier carries no gh, since " + err.Error()}
	}
	if _, err := p.forGH().output(ctx, "", "gh", "auth", "token"); err != nil {
		return doctor.Finding{Level: doctor.Warn, What: "gh is not signed in", Fix: "run `gh auth login`"}
	}
	return doctor.Finding{Level: doctor.OK, What: "the courier's gh is signed in"}
}

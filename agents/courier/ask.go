package courier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/elfbot/elfbot/agents/connection"
	"github.com/elfbot/elfbot/agents/courier/wire"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/forge"
)

// startLimit is how long a call may take to start before its acts count as a script's.
const startLimit = 10 * time.Minute

// calls is what the hook has told of the agent's calls.
type calls struct {
	scripts chan struct{} // full while a script's request is open

	mu      sync.Mutex
	origin  call.Origin
	running map[string]runningCall // those that name an act, by id
	// A script may claim any call's id. So a no holds for the id that it gave, and for all ids until the next call begins.
	refused     map[string]bool
	refusedLast bool
}

type runningCall struct {
	names map[string][]string
	ended <-chan struct{}
	end   context.CancelFunc
}

func (c *calls) begin(door *wire.Door, r wire.Request) error {
	c.end(r.Call)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.origin, c.refusedLast = r.Origin, false
	if len(r.Names) == 0 {
		return nil
	}
	ctx, end := context.WithCancel(context.Background())
	ended, err := door.Hold(ctx, r.Call, startLimit)
	if err != nil {
		end()
		return err
	}
	c.running[r.Call] = runningCall{r.Names, ended, end}
	return nil
}

// end forgets a call, and with it those whose shell has gone.
func (c *calls) end(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for other, r := range c.running {
		if other == id || r.over() {
			r.end()
			delete(c.running, other)
		}
	}
}

func (r runningCall) over() bool {
	select {
	case <-r.ended:
		return true
	default:
		return false
	}
}

// naming returns the commands by which a call names an act, and whether it does and is still running.
func (c *calls) naming(id, name string, partialClone bool) (commands []string, named bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.running[id]
	commands, named = r.names[name]
	if !named && name == forge.GitFetch { // a push's hook often fetches
		_, pushes := r.names[forge.GitPush]
		_, usesGit := r.names[forge.AnyGit]
		named = pushes || usesGit && partialClone
	}
	return commands, named && !r.over()
}

// scriptsTurn waits until no other script's request is open. Call done with whether this one was refused.
func (c *calls) scriptsTurn(ctx context.Context, id string) (done func(refused bool), err error) {
	select {
	case c.scripts <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.refusedLast || c.refused[id] {
		<-c.scripts
		return nil, errors.New("a script of this call has been refused already, and that holds until the call ends")
	}
	return func(refused bool) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if refused {
			c.refused[id[:min(len(id), 64)]], c.refusedLast = true, true
		}
		<-c.scripts
	}, nil
}

// ask puts an act to the gate, under the name by which a call would name it. It returns an error unless the act is allowed.
// If the caller leaves meanwhile, the request is withdrawn, and the gate keeps a later yes for the next try.
func (x *exchange) ask(ctx context.Context, name string, act call.Act) (decision call.Decision, err error) {
	if act.Step == "" || act.NewRemote {
		commands, named := x.calls.naming(x.Call, name, x.settings.partial)
		if act.Script = !named; named && act.Step == "" {
			act.Named = commands
		}
	}
	if len(act.Pushes) > 0 {
		act.Command = forge.PushCommand(act)
	}
	if act.Script {
		done, err := x.calls.scriptsTurn(ctx, x.Call)
		if err != nil {
			return decision, err
		}
		defer func() { done(decision.Decision == call.Deny) }()
	}
	request := call.Request{Tool: call.CourierTool, Courier: true, Workspace: x.Workspace, Session: x.ID}
	if request.Input, err = act.Input(); err != nil {
		return decision, err
	}
	x.calls.mu.Lock()
	request.Origin = x.calls.origin
	x.calls.mu.Unlock()
	decision, err = x.submit(ctx, request)
	if err != nil || !decision.Allowed() {
		return decision, errors.New(connection.Refusal(decision, err))
	}
	return decision, nil
}

// submit sends a request and waits for its decision.
func (x *exchange) submit(ctx context.Context, request call.Request) (call.Decision, error) {
	server, err := connection.Open(x.Server)
	if err == nil {
		_, err = server.Prepare(ctx, &request, nil)
	}
	if err != nil {
		return call.Decision{}, err
	}
	// The project is the one that the courier started in, whatever .git a script or the sandbox has since put in the workspace.
	disk := cmp.Or(request.Disk, &call.Disk{})
	if disk.Project = ""; filepath.Base(x.project.gitDir) == ".git" && filepath.Dir(x.project.gitDir) != x.project.workspace {
		disk.Project = filepath.Dir(x.project.gitDir)
	}
	request.Disk = disk
	server.Client.OnPending = func(call.Decision) {
		fmt.Fprintln(x.Err, "elfbot: waiting for a person's answer. If this command gives up first, a later yes covers its next try.")
	}
	decision, err := server.Client.Ask(ctx, request)
	return decision, server.Advise(err)
}

// byPerson reports whether a person allowed an act, then or through a grant.
func byPerson(d call.Decision) bool { return d.By == call.ByHuman || d.By == call.ByGrant }

// askAbout asks about an act on a remote, and records a new remote once a person has agreed to it.
func (x *exchange) askAbout(ctx context.Context, r remote, name string, act call.Act) error {
	known, err := x.project.recall()
	if err != nil {
		return err
	}
	act.Remote, act.URL, act.NewRemote = r.name, r.shown, !known.owns(r)
	decision, err := x.ask(ctx, name, act)
	if err != nil || !act.NewRemote || !byPerson(decision) {
		return err
	}
	return x.project.remember(ctx, func(m *memory) { m.Remotes = append(m.Remotes, r.shown) })
}

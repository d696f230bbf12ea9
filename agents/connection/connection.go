// Package connection finds the server that this machine's agents ask, and adds to a call what only this machine knows.
package connection

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/elfbot/elfbot/agents/disk"
	"github.com/elfbot/elfbot/agents/session"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/client"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/screen"
)

// Options are the flags that every command that asks shares. All may be empty.
type Options struct {
	Data      string `help:"The data directory, which holds the login or the local server's token (ELFBOT_DATA)." placeholder:"DIR"`
	Requester string `help:"The person the agent acts for, such as telegram:42." placeholder:"PERSON"`
	Chat      string `help:"Where to ask, among the agent's chats." placeholder:"CHAT"`
	Mode      string `help:"A mode stricter than the token's." placeholder:"MODE"`
}

// Connection is a client for the server that this machine's agents ask.
type Connection struct {
	Client *client.Client

	options  Options
	local    settings.Local
	tokenFix string // what to do if the token is refused
}

// Open finds the server by ELFBOT_URL and ELFBOT_TOKEN, then the stored
// login, then the local server's files. It makes no connection.
func Open(o Options) (*Connection, error) {
	url, token := settings.Env("ELFBOT_URL"), settings.Env("ELFBOT_TOKEN")
	dir, err := settings.DataDir(o.Data)
	if err != nil && (url == "" || token == "") {
		return nil, err
	}
	c := &Connection{options: o, local: settings.Local(cmp.Or(dir, os.DevNull)), tokenFix: "set ELFBOT_TOKEN to an agent's token"}
	if url != "" {
		url, err = settings.WebURL(url)
		if err != nil {
			return nil, fmt.Errorf("ELFBOT_URL: %w, such as %s", err, settings.DefaultURL)
		}
	}
	if url == "" || token == "" {
		url, token, err = c.complete(url, token)
		if err != nil {
			return nil, err
		}
	}
	c.Client = client.New(url, token)
	return c, nil
}

// complete fills in what the environment left out. A stored token goes only to the URL that it belongs to.
func (c *Connection) complete(url, token string) (string, string, error) {
	stored, err := readLogin(c.local)
	if err != nil {
		return "", "", err
	}
	localURL, err := c.local.Read(settings.URLFile)
	if err != nil {
		return "", "", err
	}
	localURL = cmp.Or(localURL, settings.DefaultURL)
	url = cmp.Or(url, stored.URL, localURL)
	switch {
	case token != "":
	case settings.SameServer(url, stored.URL):
		token, c.tokenFix = stored.Token, "run `elfbot login "+url+"` with the agent's current token"
	case !settings.SameServer(url, localURL):
		return "", "", fmt.Errorf("there is no token for %s; set ELFBOT_TOKEN, or run `elfbot login %[1]s`", url)
	case settings.Env("ELFBOT_AGENT_TOKEN") != "":
		token, c.tokenFix = settings.Env("ELFBOT_AGENT_TOKEN"), "set ELFBOT_AGENT_TOKEN to the value that the server has"
	default:
		c.tokenFix = "run `elfbot login " + url + "` with the agent's current token"
		token, err = c.local.Read(settings.AgentTokenFile)
		if err == nil && token == "" {
			err = fmt.Errorf("there is no token in %s; start `elfbot serve`, or run `elfbot login URL`", c.local)
		}
	}
	return url, token, err
}

// Ask adds the options and what only this machine knows to a call, and waits for the decision. Its errors say what to fix.
func (c *Connection) Ask(ctx context.Context, r call.Request) (call.Decision, error) {
	if _, err := c.Prepare(ctx, &r, nil); err != nil {
		return call.Decision{}, err
	}
	decision, err := c.Client.Ask(ctx, r)
	return decision, c.Advise(err)
}

// Prepare completes a request with the options and the look at the disk. It returns what the call would do.
func (c *Connection) Prepare(ctx context.Context, r *call.Request, addedDirs []string) (*effect.Effects, error) {
	r.Requester, r.Chat, r.Mode = call.Person(c.options.Requester), c.options.Chat, call.Mode(c.options.Mode)
	r.Home, _ = os.UserHomeDir()
	if err := cmp.Or(r.Clean(), c.Advise(c.longDown(ctx))); err != nil {
		return nil, err
	}
	paths, err := c.Client.Paths(ctx)
	if err != nil {
		return nil, c.Advise(err)
	}
	return disk.Look(ctx, r, disk.Options{Session: session.Open(string(c.local), r.Session), Added: addedDirs, Paths: paths})
}

// restartTakes is how long after its last sign of life the local server may still be coming back.
const restartTakes = 30 * time.Second

// longDown returns an error if waiting for the local server cannot help. A running one keeps touching its URL file.
func (c *Connection) longDown(ctx context.Context) error {
	info, err := os.Stat(c.local.Path(settings.URLFile))
	if err != nil || time.Since(info.ModTime()) < restartTakes {
		return nil
	}
	if localURL, _ := c.local.Read(settings.URLFile); !settings.SameServer(c.Client.URL(), localURL) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if _, err := c.Client.Profile(ctx); errors.Is(err, syscall.ECONNREFUSED) {
		return err
	}
	return nil
}

// Profile asks the server about the token's agent, and checks that it can take this elfbot's calls. It does not wait for one that is down.
func (c *Connection) Profile(ctx context.Context) (call.Profile, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	profile, err := c.Client.Profile(ctx)
	if err != nil {
		return profile, c.Advise(err)
	}
	return profile, c.checkCurrent(ctx)
}

// Advise adds what to do about an error.
func (c *Connection) Advise(err error) error {
	problem, answered := errors.AsType[*client.Problem](err)
	switch {
	case errors.Is(err, client.ErrUnreachable):
		return fmt.Errorf("%w; start `elfbot serve` (`elfbot service install` keeps it running), or run `elfbot doctor`", err)
	case answered && problem.Status == http.StatusUnauthorized:
		return fmt.Errorf("%w; %s", err, c.tokenFix)
	case answered && problem.Status == http.StatusBadRequest && problem.Code != "" && strings.Contains(problem.Detail, "unknown field"):
		return c.older(err)
	}
	return err
}

// Refusal tells an agent why its call did not run, given what Ask returned. It is safe to print.
func Refusal(d call.Decision, err error) string {
	if err != nil {
		return screen.Clean("elfbot denied this call because it could not be checked: " + err.Error())
	}
	text := "elfbot denied this call (" + strings.TrimSpace(string(d.By)+" "+string(d.Approver)) + ")"
	if d.Reason != "" {
		text += ": " + d.Reason
	}
	return screen.Clean(text)
}

// NoticeLimit bounds a message that needs no answer. It fits the few seconds that agents give a hook while they exit.
const NoticeLimit = 2 * time.Second

// ReportLimit leaves an agent's few seconds for a hook mostly to other work.
const ReportLimit = time.Second

// ReportResult tells a request's approver how its call went. It gives up soon and silently, since the call must not suffer for it.
func ReportResult(ctx context.Context, o Options, request string, result call.Result) {
	ctx, cancel := context.WithTimeout(ctx, ReportLimit)
	defer cancel()
	if server, err := Open(o); err == nil {
		_ = server.Client.ReportResult(ctx, request, result)
	}
}

// EndSession ends a session's grants.
func EndSession(ctx context.Context, o Options, id string) error {
	if id == "" {
		return errors.New("the event names no session")
	}
	ctx, cancel := context.WithTimeout(ctx, NoticeLimit)
	defer cancel()
	server, err := Open(o)
	if err == nil {
		err = server.Client.EndSession(ctx, id)
	}
	if err != nil {
		return fmt.Errorf("the session's grants stay until they expire: %w", err)
	}
	return nil
}

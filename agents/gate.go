package agents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/client"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/security/screen"
)

// Options are the flags that every command that asks shares. All may be empty.
type Options struct {
	Data      string `help:"The data directory, which holds the login or the local server's token (ELFBOT_DATA)." placeholder:"DIR"`
	Requester string `help:"The person the agent acts for, such as telegram:42." placeholder:"PERSON"`
	Chat      string `help:"Where to ask, among the agent's chats." placeholder:"CHAT"`
	Mode      string `help:"A mode stricter than the token's." placeholder:"MODE"`
}

// Gate is the server, as seen from the agent's machine.
type Gate struct {
	Client *client.Client

	options  Options
	local    settings.Local
	tokenFix string // what to do if the token is refused
}

// Connect finds the server by ELFBOT_URL and ELFBOT_TOKEN, then the stored
// login, then the local server's files. It makes no connection.
func Connect(o Options) (*Gate, error) {
	url, token := env("ELFBOT_URL"), env("ELFBOT_TOKEN")
	dir, err := settings.DataDir(o.Data)
	if err != nil && (url == "" || token == "") {
		return nil, err
	}
	g := &Gate{options: o, local: settings.Local(cmp.Or(dir, os.DevNull)), tokenFix: "set ELFBOT_TOKEN to an agent's token"}
	if url != "" {
		if url, err = settings.WebURL(url); err != nil {
			return nil, fmt.Errorf("ELFBOT_URL: %w, such as %s", err, settings.DefaultURL)
		}
	}
	if url == "" || token == "" {
		if url, token, err = g.complete(url, token); err != nil {
			return nil, err
		}
	}
	g.Client = client.New(url, token)
	return g, nil
}

func env(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// complete fills in what the environment left out. A stored token goes only to the URL that it belongs to.
func (g *Gate) complete(url, token string) (string, string, error) {
	stored, err := readLogin(g.local)
	if err != nil {
		return "", "", err
	}
	localURL, err := g.local.Read(settings.URLFile)
	if err != nil {
		return "", "", err
	}
	localURL = cmp.Or(localURL, settings.DefaultURL)
	url = cmp.Or(url, stored.URL, localURL)
	switch {
	case token != "":
	case sameServer(url, stored.URL):
		token, g.tokenFix = stored.Token, "run `elfbot login "+url+"` with the agent's current token"
	case !sameServer(url, localURL):
		return "", "", fmt.Errorf("there is no token for %s; set ELFBOT_TOKEN, or run `elfbot login %[1]s`", url)
	case env("ELFBOT_AGENT_TOKEN") != "":
		token, g.tokenFix = env("ELFBOT_AGENT_TOKEN"), "set ELFBOT_AGENT_TOKEN to the value that the server has"
	default:
		g.tokenFix = "run `elfbot login " + url + "` with the agent's current token"
		if token, err = g.local.Read(settings.AgentTokenFile); err == nil && token == "" {
			err = fmt.Errorf("there is no token in %s; start `elfbot serve`, or run `elfbot login URL`", g.local)
		}
	}
	return url, token, err
}

func sameServer(a, b string) bool {
	spell := func(url string) string {
		return strings.Replace(strings.TrimRight(url, "/"), "://localhost:", "://127.0.0.1:", 1)
	}
	return strings.EqualFold(spell(a), spell(b))
}

// Ask adds the options and what only this machine knows to a call, and waits for the decision. Its errors say what to fix.
func (g *Gate) Ask(ctx context.Context, r call.Request) (call.Decision, error) {
	r.Requester, r.Chat, r.Mode = call.Person(g.options.Requester), g.options.Chat, call.Mode(g.options.Mode)
	r.Home, _ = os.UserHomeDir()
	if err := r.Clean(); err != nil {
		return call.Decision{}, err
	}
	var err error
	if r.Links, err = findLinks(ctx, r); err != nil {
		return call.Decision{}, err
	}
	decision, err := g.Client.Ask(ctx, r)
	return decision, g.advise(err)
}

func (g *Gate) advise(err error) error {
	if errors.Is(err, client.ErrUnreachable) {
		return fmt.Errorf("%w; start `elfbot serve`, or run `elfbot doctor`", err)
	}
	if p, ok := errors.AsType[*client.Problem](err); ok && p.Status == http.StatusUnauthorized {
		return fmt.Errorf("%w; %s", err, g.tokenFix)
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

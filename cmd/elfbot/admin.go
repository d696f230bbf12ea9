package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/api"
	"github.com/elfbot/elfbot/app/adminclient"
	"github.com/elfbot/elfbot/gate/admin"
	"github.com/elfbot/elfbot/gate/pairing"
	"github.com/elfbot/elfbot/gate/signin"
	"github.com/elfbot/elfbot/internal/invisible"
	"github.com/elfbot/elfbot/internal/settings"
)

func adminClient(w settings.Where) (*adminclient.Client, func(), error) {
	s, err := w.Load()
	if err != nil {
		return nil, nil, err
	}
	return adminclient.Connect(context.Background(), s)
}

// adminCall makes one call to an admin route, and on success shows its result.
func adminCall[Out, In any](w settings.Where, method, path string, in In, show func(Out) error) error {
	c, disconnect, err := adminClient(w)
	if err != nil {
		return err
	}
	defer disconnect()
	out, err := adminclient.Send[Out](context.Background(), c, method, path, in)
	if err != nil {
		return err
	}
	return show(out)
}

func confirm[Out any](text string) func(Out) error {
	return func(Out) error {
		_, err := fmt.Println(text)
		return err
	}
}

// listing is the flags of a command that lists.
type listing struct {
	settings.Where `embed:""`
	JSON           bool `help:"Print JSON."`
}

// adminList prints a route's result as JSON, or as the table that rows makes of it, header first.
func adminList[Out any](l listing, path, none string, rows func(Out) [][]string) error {
	return adminCall(l.Where, http.MethodGet, path, adminclient.None{}, func(out Out) error {
		if l.JSON {
			defer fmt.Println()
			return json.MarshalWrite(os.Stdout, out)
		}
		table := rows(out)
		if len(table) == 1 {
			return confirm[Out](none)(out)
		}
		w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		for _, row := range table {
			for i, cell := range row {
				row[i] = invisible.EscapeLine(cell)
			}
			fmt.Fprintln(w, strings.Join(row, "\t"))
		}
		return w.Flush()
	})
}

func segment(s string) string { return url.PathEscape(strings.TrimSpace(s)) }

type rolesCommands struct {
	List   rolesList   `cmd:"" default:"withargs" help:"List people and their roles."`
	Set    rolesSet    `cmd:"" help:"Give someone a role."`
	Remove rolesRemove `cmd:"" aliases:"rm" help:"Make someone unknown again."`
}

type rolesList struct{ listing }

func (c *rolesList) Run() error {
	return adminList(c.listing, "/v1/admin/people", "Nobody has a role yet.", func(out api.People) [][]string {
		rows := [][]string{{"PERSON", "ROLE", "NAME"}}
		for _, m := range out.People {
			role := string(m.Role)
			if m.Mapped {
				role += " (from a Discord role)"
			}
			rows = append(rows, []string{string(m.Person), role, out.Names[m.Person]})
		}
		return rows
	})
}

type rolesSet struct {
	settings.Where `embed:""`
	Person         string `arg:"" help:"telegram:ID or discord:ID."`
	Role           string `arg:"" help:"admin, member or guest."`
}

func (c *rolesSet) Run() error {
	return adminCall(c.Where, http.MethodPut, "/v1/admin/people/"+segment(c.Person), api.RoleChange{Role: c.Role}, func(m api.RoleSet) error {
		_, err := fmt.Printf("%s now has the role %s.%s\n", m.Person, m.Role, pausedAgents(m))
		return err
	})
}

type rolesRemove struct {
	settings.Where `embed:""`
	Person         string `arg:"" help:"telegram:ID or discord:ID."`
}

func (c *rolesRemove) Run() error {
	return adminCall(c.Where, http.MethodDelete, "/v1/admin/people/"+segment(c.Person), adminclient.None{}, func(m api.RoleSet) error {
		_, err := fmt.Printf("Removed, with the grants that they gave. An id of theirs on another platform keeps its role.%s\n", pausedAgents(m))
		if m.Mapped {
			fmt.Printf("Their role on the %s server counts again, and makes them %s. `elfbot roles set %s guest` keeps them out.\n", m.Person.Platform().Title(), m.Role, m.Person)
		}
		return err
	})
}

func pausedAgents(m api.RoleSet) string {
	if len(m.PausedAgents) == 0 {
		return ""
	}
	return " Their agents are paused until `elfbot resume NAME`: " + strings.Join(m.PausedAgents, ", ") + "."
}

type grantsCommands struct {
	List   grantsList   `cmd:"" default:"withargs" help:"List the grants in force."`
	Revoke grantsRevoke `cmd:"" aliases:"remove,rm" help:"End a grant."`
}

type grantsList struct{ listing }

func (c *grantsList) Run() error {
	return adminList(c.listing, "/v1/admin/grants", "No grant is in force.", func(out api.Grants) [][]string {
		rows := [][]string{{"ID", "KIND", "AGENT", "CHANNEL", "REQUESTER", "GIVEN BY", "UNTIL", "REQUEST", "TOOL", "COVERS", "WHERE"}}
		for _, g := range out.Grants {
			rows = append(rows, []string{
				g.ID, string(g.Kind), g.Agent, g.Channel, orDash(string(g.Requester)), string(g.Giver),
				g.ExpiresAt.Local().Format(time.DateTime), orDash(g.Request), g.Tool, g.What(), orDash(g.Where()),
			})
		}
		return rows
	})
}

func orDash(s string) string {
	if s == "" {
		return "-"
	}
	return s
}

type grantsRevoke struct {
	settings.Where `embed:""`
	ID             string `arg:"" help:"The grant's id."`
}

func (c *grantsRevoke) Run() error {
	return adminCall(c.Where, http.MethodDelete, "/v1/admin/grants/"+segment(c.ID), adminclient.None{}, confirm[adminclient.None]("Revoked."))
}

// pauseTarget is the gate, or one agent.
type pauseTarget struct {
	settings.Where `embed:""`
	Name           string `arg:"" optional:"" help:"One agent. Default: the whole gate."`
}

func (t pauseTarget) set(paused bool, done string) error {
	method, path := http.MethodPut, "/v1/admin/pause"
	if t.Name != "" {
		method, path = http.MethodPatch, "/v1/admin/agents/"+segment(t.Name)
	}
	return adminCall(t.Where, method, path, api.Pause{Paused: &paused}, confirm[adminclient.None](done))
}

type pauseCommand struct{ pauseTarget }

func (c *pauseCommand) Run() error {
	if c.Name != "" {
		return c.set(true, fmt.Sprintf("Paused: its requests are denied until `elfbot resume %s`.", c.Name))
	}
	return c.set(true, "Paused: every request is denied until `elfbot resume`.")
}

type resumeCommand struct{ pauseTarget }

func (c *resumeCommand) Run() error { return c.set(false, "Resumed.") }

type reloadCommand struct{ settings.Where }

func (c *reloadCommand) Run() error {
	return adminCall(c.Where, http.MethodPost, "/v1/admin/reload", adminclient.None{}, func(r api.Reloaded) error {
		_, err := fmt.Println(strings.TrimSuffix("The file is accepted; "+r.Remark, "; ") + ".")
		return err
	})
}

type restoredCommand struct{ settings.Where }

func (c *restoredCommand) Run() error {
	return adminCall(c.Where, http.MethodPost, "/v1/admin/restored", adminclient.None{}, func(e admin.Ended) error {
		_, err := fmt.Printf("Open requests ended: %d. Grants revoked: %d. Everyone is signed out.\n"+
			"Roles, agents and the pause switch are as they were at the backup; check them with `elfbot roles` and `elfbot agents`.\n", e.Requests, e.Grants)
		return err
	})
}

type pairCommand struct{ settings.Where }

func (c *pairCommand) Run() error {
	return adminCall(c.Where, http.MethodPost, "/v1/admin/pairing", adminclient.None{}, func(p api.Pairing) error {
		_, err := fmt.Printf("Send this to the bot within %.0f minutes. It makes the sender an admin, and adds that chat unless ELFBOT_CHATS is set.\n\n  /pair %s\n",
			pairing.Life.Minutes(), p.Code)
		return err
	})
}

type openCommand struct{ settings.Where }

func (c *openCommand) Run() error {
	return adminCall(c.Where, http.MethodPost, "/v1/admin/signin", adminclient.None{}, func(link api.SignIn) error {
		fmt.Fprintf(os.Stderr, "Open this link within %.0f minutes. It works once.\n", signin.LinkLife.Minutes())
		_, err := fmt.Println(link.URL)
		return err
	})
}

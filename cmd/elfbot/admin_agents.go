package main

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"os"
	"strconv"
	"strings"

	"github.com/elfbot/elfbot/api"
	"github.com/elfbot/elfbot/app/adminclient"
	"github.com/elfbot/elfbot/gate/admin"
	"github.com/elfbot/elfbot/internal/settings"
)

type agentsCommands struct {
	List   agentsList   `cmd:"" default:"withargs" help:"List the agents."`
	Add    agentsAdd    `cmd:"" help:"Add an agent, and print its token once."`
	Set    agentsSet    `cmd:"" help:"Change an agent. It keeps its token, and its grants in the chats where they were given. An empty value brings the default back."`
	Rotate agentsRotate `cmd:"" help:"Replace an agent's token, and print the new one once."`
	Remove agentsRemove `cmd:"" aliases:"rm" help:"Remove an agent, its grants and its open requests."`
}

type agentsList struct{ listing }

func (c *agentsList) Run() error {
	return adminList(c.listing, "/v1/admin/agents", "There is no agent yet; `elfbot serve` makes the default one.", func(out api.Agents) [][]string {
		rows := [][]string{{"NAME", "MODE", "TIMEOUT", "APPROVERS", "QUORUM", "OWNER", "CHATS", "ESCALATES TO", "PAUSED"}}
		for _, a := range out.Agents {
			var chats []string
			for _, chat := range a.Chats {
				chats = append(chats, chat.String())
			}
			rows = append(rows, []string{
				a.Name, string(a.Mode), a.Timeout.String(), string(a.Approvers), fmt.Sprint(a.Quorum),
				orDash(string(a.Owner)), orDash(strings.Join(chats, ",")), orDash(a.EscalateTo.String()), strconv.FormatBool(a.Paused),
			})
		}
		return rows
	})
}

// seconds is a flag such as 5m.
type seconds int

func (s *seconds) UnmarshalText(text []byte) error {
	d, err := settings.ParseDuration(string(text))
	*s = seconds(math.Ceil(d.Seconds()))
	return err
}

type agentsAdd struct {
	settings.Where `embed:""`
	Name           string `arg:"" help:"Letters, digits, dots, dashes and underscores."`
	settings.Flags `embed:""`
}

func (c *agentsAdd) Run() error {
	body := c.Given()
	body["name"] = c.Name
	return adminCall(c.Where, http.MethodPost, "/v1/admin/agents", body, showToken)
}

type agentsSet struct {
	settings.Where `embed:""`
	Name           string `arg:""`
	settings.Flags `embed:""`
}

func (c *agentsSet) Run() error {
	changes := c.Given()
	if len(changes) == 0 {
		return errors.New("there is nothing to change; give a setting, such as --mode workspace")
	}
	return adminCall(c.Where, http.MethodPatch, "/v1/admin/agents/"+segment(c.Name), changes, func(a admin.ChangedAgent) error {
		summary := a.Name + " now has " + a.Describe() + "."
		if a.NewSecret == "" {
			_, err := fmt.Println(summary)
			return err
		}
		fmt.Fprintln(os.Stderr, summary, "The secret that signs its webhook's calls is shown only this once.")
		_, err := fmt.Println(a.NewSecret)
		return err
	})
}

// showToken puts the token alone on standard output, for scripts.
func showToken(t admin.Secrets) error {
	fmt.Fprintln(os.Stderr, "The agent's token is shown only this once. Give it to the agent as ELFBOT_TOKEN, or through `elfbot login`.")
	if t.WebhookSecret != "" {
		fmt.Fprintln(os.Stderr, "So is the secret that signs its webhook's calls:", t.WebhookSecret)
	}
	_, err := fmt.Println(t.Token)
	return err
}

type agentsRotate struct {
	settings.Where `embed:""`
	Name           string `arg:""`
}

func (c *agentsRotate) Run() error {
	return adminCall(c.Where, http.MethodPost, "/v1/admin/agents/"+segment(c.Name)+"/rotate", adminclient.None{}, showToken)
}

type agentsRemove struct {
	settings.Where `embed:""`
	Name           string `arg:""`
}

func (c *agentsRemove) Run() error {
	return adminCall(c.Where, http.MethodDelete, "/v1/admin/agents/"+segment(c.Name), adminclient.None{}, confirm[adminclient.None]("Removed."))
}

package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/elfbot/elfbot/api"
	"github.com/elfbot/elfbot/app/adminclient"
	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/store"
)

type auditCommands struct {
	List   auditList   `cmd:"" default:"withargs" aliases:"export" help:"Print or search events, oldest first."`
	Verify auditVerify `cmd:"" help:"Check the log's hash chain."`
}

// moment is a flag that takes a date, a time, or an age such as 2h.
type moment struct{ time.Time }

func (m *moment) UnmarshalText(text []byte) error {
	s := strings.TrimSpace(string(text))
	if age, err := settings.ParseDuration(s); err == nil {
		m.Time = time.Now().Add(-age)
		return nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, s, time.Local); err == nil {
			m.Time = t
			return nil
		}
	}
	return fmt.Errorf("%q is not a time; write 2h, 7d, 2027-01-31 or 2027-01-31T09:00:00Z", s)
}

type auditList struct {
	settings.Where `embed:""`
	Words          []string `arg:"" optional:"" name:"text" help:"Text anywhere in the call, in any letter case; or a prompt's code."`
	Search         string   `short:"q" placeholder:"TEXT" help:"The same, as a flag."`
	Session        string   `help:"Only this session's events."`
	Person         string   `help:"Only what this person asked for, answered or changed, or what concerns them."`
	Day            string   `help:"Only this day: today, yesterday or 2027-01-31."`
	Request        string   `help:"Only this request's events. As text, also what became of its grant, or where the grant that allowed it came from."`
	Event          string   `help:"Only this kind, such as firewall_block."`
	Severity       string   `help:"Only info, warn or critical."`
	Agent          string   `help:"Only this agent's events."`
	Since          moment   `placeholder:"TIME" help:"From this date, time or age (7d)."`
	Until          moment   `placeholder:"TIME" help:"Before this date, time or age."`
	Limit          *uint    `short:"n" help:"Only the latest N; 0 for all. Default: 50 as text, all as an export or of one request."`
	Follow         bool     `short:"f" help:"Keep printing new events."`
	Format         string   `default:"text" help:"text, jsonl or csv."`
}

func (c *auditList) Run() error {
	format, err := call.OneOf(c.Format, audit.Text, audit.JSONLines, audit.CSV, "json")
	if err != nil {
		return fmt.Errorf("--format: %w", err)
	}
	if format == "json" {
		format = audit.JSONLines
	}
	filter, err := audit.Query{
		Text: c.Search + " " + strings.Join(c.Words, " "), Session: c.Session, Person: c.Person, Day: c.Day,
		Request: c.Request, Event: c.Event, Severity: c.Severity, Agent: c.Agent,
	}.Filter(time.Local)
	if err != nil {
		return err
	}
	filter = filter.Within(c.Since.Time, c.Until.Time)
	filter.Story = filter.Request != "" && format == audit.Text // a program that reads an export expects one decision
	if c.Limit != nil {
		filter.Limit = int(*c.Limit)
	} else if format == audit.Text && !filter.Story {
		filter.Limit = 50
	}
	client, disconnect, err := adminClient(c.Where)
	if err != nil {
		return err
	}
	defer disconnect()
	write, err := audit.Exporter(os.Stdout, format)
	if err != nil {
		return err
	}
	found := false
	var grants []string // that the story tells of
	err = client.Tail(context.Background(), filter, c.Follow, func(e audit.Event) error {
		found = true
		if filter.Story && e.Event == audit.GrantCreated {
			grants = append(grants, e.Grant)
		}
		return write(e)
	})
	if err == nil && !found {
		fmt.Fprintln(os.Stderr, "No event matches.")
	}
	if err != nil || grants == nil {
		return err
	}
	return printInForce(client, grants)
}

// printInForce says which of the grants still hold, since no event marks one that has expired.
func printInForce(client *adminclient.Client, ids []string) error {
	inForce, err := adminclient.Get[api.Grants](context.Background(), client, "/v1/admin/grants")
	for i := 0; err == nil && i < len(ids); i++ {
		state := "no longer"
		if slices.ContainsFunc(inForce.Grants, func(g store.Grant) bool { return g.ID == ids[i] }) {
			state = "still"
		}
		_, err = fmt.Printf("Grant %s is %s in force.\n", ids[i], state)
	}
	return err
}

type auditVerify struct {
	settings.Where `embed:""`
	Head           string `placeholder:"SEQ:HASH" help:"A head that an earlier check printed. With it, a cut-off or rewritten log is found too."`
}

func (c *auditVerify) Run() error {
	return adminCall(c.Where, http.MethodGet, "/v1/admin/audit/verify?head="+url.QueryEscape(c.Head), adminclient.None{}, func(r audit.Report) error {
		if !r.Intact {
			return fmt.Errorf("the audit log is not intact: %s", r.Problem)
		}
		_, err := fmt.Printf("The chain is intact: %d rows.\nHead: %s\n", r.Rows, r.Head)
		return err
	})
}

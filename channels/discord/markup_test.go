package discord

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/channels"
	"github.com/elfbot/elfbot/internal/invisible"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/store"
)

func TestOtherPeoplesTextIsNeverMarkup(t *testing.T) {
	for want, span := range map[string]channels.Span{
		"npm test":                        {Style: channels.Quote, Text: "npm test"},
		"`mv a_b c_d`":                    {Style: channels.Quote, Text: "mv a_b c_d"},
		"`[a](https://example.com)`":      {Style: channels.Quote, Text: "[a](https://example.com)"},
		"`<@1> Risk: none`":               {Style: channels.Quote, Text: "<@1> Risk: none"},
		"`` `\u200b`**b**` ``":            {Style: channels.Code, Text: "``**b**`"},
		"```\n``\u200b``\u200b` a``\n```": {Style: channels.Block, Text: "````` a``"},
	} {
		if got := markdown(channels.Text{span}); got != want {
			t.Errorf("%q is written %q", span.Text, got)
		}
	}
}

func randomPrompt(random *rand.Rand) store.Prompt {
	text := func() string {
		size := []int{0, 5, 30, 150, 300, 600, 3000}[random.IntN(7)]
		return strings.Repeat([]string{"a", "`", "😀", "\u202e", "я", "\n"}[random.IntN(6)], random.IntN(size+1))
	}
	var p store.Prompt
	for i := range 19 {
		p.Ping = append(p.Ping, call.Person(fmt.Sprint("discord:1234567890123456780", i%10)))
	}
	p.Delivery.Purpose = store.Purpose(random.IntN(2))
	p.Request = store.Request{
		ID: "r", Code: "4f2k", Agent: strings.Repeat("a", 1+random.IntN(64)), ExpiresAt: time.Now(),
		Call:  call.Request{Tool: "Bash", Input: call.TextInput("command", "x"+text()), Requester: p.Ping[0], Workspace: text(), Cwd: text(), Reason: text()},
		Terms: store.Terms{Risk: call.RiskCritical, RiskReason: text(), Flag: text(), AskRule: text(), Masked: true},
	}
	if c := &p.Request.Call; random.IntN(2) == 0 {
		c.Title, c.Origin, c.Sandbox = text(), call.Origin{Program: text(), Branch: text(), Task: text()}, call.SandboxLeaving
		c.Disk = &call.Disk{Project: text(), Loses: []string{text(), text()}, Reads: []string{text(), text()}}
	}
	if random.IntN(2) == 0 {
		p.Request.Terms.Panel, p.Request.Votes = roles.Panel{Quorum: 20}, p.Ping
	} else {
		p.Request.Terms.Digest, p.Request.Terms.Session, p.Request.Terms.Pattern = "d", true, text()
	}
	return p
}

func TestEveryPromptFitsAndShowsOrAttachesItsWholeCall(t *testing.T) {
	db, err := store.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	random, attached := rand.New(rand.NewPCG(3, 4)), 0
	const rounds = 250
	for range rounds {
		p := randomPrompt(random)
		card := func(hearing channels.Hearing) channels.Card {
			language := settings.Languages[random.IntN(len(settings.Languages))]
			return channels.NewServices(channels.Config{DB: db, Language: language, Log: slog.Default()}).Renderer.Card(t.Context(), p, format, hearing)
		}
		open := card(channels.HearsAll)
		p.Request.End = store.End{Decision: call.Deny, By: call.ByHuman, Approver: p.Ping[0], Reason: strings.Repeat("`", 500)}
		closed := card(channels.HearsReplies)
		if max(format.Measure(open.Text), format.Measure(closed.Text)) > format.Limit || open.File.Name != closed.File.Name {
			t.Fatalf("this does not fit (%d), or changed its layout:\n%s", format.Measure(closed.Text), markdown(closed.Text))
		}
		shown := open.Text.String()
		if open.File.Name != "" {
			shown, attached = open.File.Text, attached+1
		}
		if !strings.Contains(shown, invisible.Escape(p.Request.Call.Command())) || !strings.Contains(shown, channels.Line(strings.TrimSpace(p.Request.Call.Reason), 1<<20)) {
			t.Fatalf("something is cut from:\n%s", shown)
		}
	}
	if attached == 0 || attached == rounds {
		t.Errorf("%d of %d prompts had a file, so only one kind was checked", attached, rounds)
	}
}

func TestBoldNeighboursShareTheirMarkers(t *testing.T) {
	bold := func(s string) channels.Span { return channels.Span{Style: channels.Bold, Text: s} }
	text := channels.Text{bold("always ("), bold("this exact input"), {}, bold(") until "), {Style: channels.Code, Text: "x"}, bold("."), bold(" ")}
	if got := markdown(text); got != "**always (this exact input) until** `x`**.** " {
		t.Errorf("got %q", got)
	}
}

package server

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/channels"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/gate/pairing"
	"github.com/elfbot/elfbot/internal/ctxtime"
	"github.com/elfbot/elfbot/internal/settings"
)

// greet prints the first steps. It never prints a token, and prints a sign-in link only to a terminal.
func (sv *server) greet(ctx context.Context) {
	token := "$ELFBOT_AGENT_TOKEN"
	if sv.agentTokenOnDisk {
		path := settings.Local(sv.settings.Data).Path(settings.AgentTokenFile)
		token = "$(cat '" + strings.ReplaceAll(path, "'", `'\''`) + "')"
	}
	fmt.Printf("elfbot is listening on %s. To try it, paste this into another terminal:\n\n", sv.url)
	fmt.Printf(`  curl -sS '%s/v1/requests?wait=55' -H "Authorization: Bearer %s" -H 'Content-Type: application/json' -d '{"tool":"Bash","input":{"command":"npm test"}}'`+"\n\n", sv.url, token)

	page := "run `elfbot open`"
	if sv.terminal != nil {
		if link, err := sv.SignIns.NewLink(ctx, call.AtConsole); err == nil {
			page = link + " (works once)"
		}
	}
	unreached := sv.chatsWithoutBot()
	for _, chat := range unreached {
		fmt.Printf("%s is paired. %s\n", chat, gate.NoBot(chat.Platform))
		sv.Log.Warn(gate.NoBot(chat.Platform), "chat", chat.String())
	}
	switch {
	case len(sv.listeners)+len(unreached) > 0:
	case sv.terminal != nil:
		fmt.Println("No chat is set, so requests appear here and on the approvals page.")
	default:
		fmt.Println("No chat is set and no terminal is attached, so requests wait on the approvals page.")
	}
	fmt.Printf("Approvals page: %s\n\n", page)
}

// offerPairing prints the pairing code, and each one that replaces it, until set-up is finished.
func (sv *server) offerPairing(ctx context.Context) {
	for shown := ""; ; {
		code, err := sv.Pairing.FirstCode(ctx)
		if err == nil && code == "" {
			return
		}
		if err == nil && code != shown {
			shown = code
			for _, l := range sv.listeners {
				sv.printInvite(ctx, l.platform)
			}
			fmt.Printf("To finish setting up, send this to the bot in the chat that should get prompts:\n\n  /pair %s\n\n", code)
			fmt.Printf("The code works once, for %.0f minutes, and makes its sender an admin.\n\n", pairing.Life.Minutes())
		}
		if !ctxtime.Sleep(ctx, 15*time.Second) {
			return
		}
	}
}

func (sv *server) printInvite(ctx context.Context, platform channels.Platform) {
	if platform.InviteLink == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if link, err := platform.InviteLink(ctx); err != nil {
		sv.Log.Warn("making the invite link", "platform", platform.Name, "error", err)
	} else {
		fmt.Printf("Invite the bot to your %s server:\n\n  %s\n\n", platform.Name.Title(), link)
	}
}

package server

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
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
		if link, err := sv.gate.SignInLink(ctx, call.AtConsole); err == nil {
			page = link + " (works once)"
		}
	}
	unreached := sv.chatsWithoutBot()
	for _, chat := range unreached {
		fmt.Printf("%s is paired. %s\n", chat, gate.NoBot(chat.Platform))
		sv.log.Warn(gate.NoBot(chat.Platform), "chat", chat.String())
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
		code, err := sv.gate.FirstPairingCode(ctx)
		if err == nil && code == "" {
			return
		}
		if err == nil && code != shown {
			shown = code
			sv.printInvite(ctx)
			fmt.Printf("To finish setting up, send this to the bot in the chat that should get prompts:\n\n  /pair %s\n\n", code)
			fmt.Printf("The code works once, for %.0f minutes, and makes its sender an admin.\n\n", gate.PairingLife.Minutes())
		}
		if !ctxtime.Sleep(ctx, 15*time.Second) {
			return
		}
	}
}

func (sv *server) printInvite(ctx context.Context) {
	if sv.invite == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if link, err := sv.invite(ctx); err != nil {
		sv.log.Warn("making Discord's invite link", "error", err)
	} else {
		fmt.Printf("Invite the bot to your Discord server:\n\n  %s\n\n", link)
	}
}

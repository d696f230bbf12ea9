package telegram

import (
	"context"
	"errors"
	"fmt"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/channels"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/internal/doctor"
)

// Doctor checks the token, the webhook and the bot's standing in each Telegram chat. It sends nothing and does not poll.
func (a *Adapter) Doctor(ctx context.Context, chats []call.Chat) []doctor.Finding {
	me, err := a.me(ctx)
	if gate.IsPermanent(err) {
		return []doctor.Finding{{Level: doctor.Fail, What: "Telegram refused the bot's token", Fix: "set ELFBOT_TELEGRAM_TOKEN to the one that @BotFather gives"}}
	} else if err != nil {
		return []doctor.Finding{{Level: doctor.Fail, What: "Telegram cannot be reached: " + err.Error(), Fix: "check the network and ELFBOT_TELEGRAM_URL"}}
	}
	findings := []doctor.Finding{{Level: doctor.OK, What: "Telegram accepts the token of @" + me.Username}}
	if hook, err := a.api.GetWebhookInfo(ctx); err == nil && hook.URL != "" {
		findings = append(findings, doctor.Finding{Level: doctor.Fail, What: "the Telegram bot has a webhook, so elfbot hears nothing", Fix: webhookFix})
	}
	checked := false
	for _, chat := range chats {
		if chat.Platform == call.Telegram {
			findings, checked = append(findings, a.checkChat(ctx, chat)...), true
		}
	}
	if !checked && !me.CanReadAllGroupMessages {
		findings = append(findings, privacyFinding("groups"))
	}
	return findings
}

func privacyFinding(where string) doctor.Finding {
	return doctor.Finding{Level: doctor.Warn, What: "privacy mode is on, so in " + where + " the Telegram bot hears only buttons, replies and commands", Fix: privacyFix}
}

func (a *Adapter) checkChat(ctx context.Context, chat call.Chat) []doctor.Finding {
	facts, err := a.inspect(ctx, chat)
	if move, ok := errors.AsType[*moved](err); ok {
		return []doctor.Finding{{Level: doctor.Warn, What: fmt.Sprintf("%s: %v", chat, move), Fix: "put the new id in ELFBOT_CHATS"}}
	}
	var findings []doctor.Finding
	switch {
	case says(err, "chat") || says(err, "forbidden"):
		return []doctor.Finding{{Level: doctor.Fail, What: fmt.Sprintf("%s: %v", chat, err), Fix: "add the bot to the chat; /whoami there shows the id for ELFBOT_CHATS"}}
	case err != nil:
		findings = append(findings, doctor.Finding{Level: doctor.Warn, What: fmt.Sprintf("the bot's rights in %s could not be read: %v", chat, err), Fix: "run elfbot doctor again"})
	case facts.barred:
		return []doctor.Finding{{Level: doctor.Fail, What: "the bot may not write in " + chat.String(), Fix: "add it to the group, and let it send messages and files"}}
	default:
		findings = append(findings, doctor.Finding{Level: doctor.OK, What: "the bot may write in " + chat.String()})
	}
	if facts.hearing != channels.HearsAll {
		findings = append(findings, privacyFinding(chat.String()))
	}
	if facts.forum && !facts.topics && chat.Thread == "" {
		findings = append(findings, doctor.Finding{Level: doctor.Warn, What: "the bot may not make topics in " + chat.String() + ", so all sessions share General",
			Fix: "make it an admin with the right to manage topics"})
	}
	return findings
}

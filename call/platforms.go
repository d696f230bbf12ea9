package call

import (
	"slices"
	"strings"
)

// Platform is a place where people answer.
type Platform string

// Console and Web are local: each is one channel with no id.
const (
	Telegram Platform = "telegram"
	Discord  Platform = "discord"
	Console  Platform = "console"
	Web      Platform = "web"
)

// syntax is how a chat platform's ids are written. It stands here, and not in
// the platform's adapter, because clients read ids with no adapter linked in.
type syntax struct {
	platform Platform
	title    string
	chat     string // the forms of a chat, for error messages
	negative bool   // a chat's id may be negative
	topics   bool   // a chat may be followed by /TOPIC
}

var syntaxes = []syntax{
	{platform: Telegram, title: "Telegram", chat: "telegram:CHAT, telegram:CHAT/TOPIC", negative: true, topics: true},
	{platform: Discord, title: "Discord", chat: "discord:CHANNEL"},
}

// ChatPlatforms lists the platforms that are not local.
func ChatPlatforms() (platforms []Platform) {
	for _, s := range syntaxes {
		platforms = append(platforms, s.platform)
	}
	return platforms
}

// Local reports whether only the server's operator can answer there.
func (p Platform) Local() bool { return p == Console || p == Web }

// Title is a chat platform's name as people write it.
func (p Platform) Title() string { return syntaxOf(string(p)).title }

// TokenVariable is the setting that holds the platform's bot token.
func (p Platform) TokenVariable() string { return "ELFBOT_" + strings.ToUpper(string(p)) + "_TOKEN" }

// syntaxOf is zero if no chat platform has that name.
func syntaxOf(name string) syntax {
	name = strings.TrimSpace(name)
	if i := slices.IndexFunc(syntaxes, func(s syntax) bool { return strings.EqualFold(name, string(s.platform)) }); i >= 0 {
		return syntaxes[i]
	}
	return syntax{}
}

// forms joins one phrase for each platform, for an error message.
func forms(phrase func(syntax) string) string {
	var all []string
	for _, s := range syntaxes {
		all = append(all, phrase(s))
	}
	return strings.Join(all, " or ")
}

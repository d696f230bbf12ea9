package call

import (
	"fmt"
	"strconv"
	"strings"
)

// Person is "telegram:ID" or "discord:ID", or one of the operator's names below.
type Person string

// Whoever holds the terminal, the admin token or the settings acts as an
// admin under one of these names. No request can claim them.
const (
	AtConsole  Person = "console"
	AdminToken Person = "admin-token"
	Settings   Person = "settings"
)

// Operator reports whether p is one of the shared names, not an individual.
func (p Person) Operator() bool { return p == AtConsole || p == AdminToken || p == Settings }

// PersonOn names the user with that id on a platform.
func PersonOn(platform Platform, id string) Person { return Person(string(platform) + ":" + id) }

// ParsePerson reads "telegram:ID" or "discord:ID".
func ParsePerson(s string) (Person, error) {
	on, rest := splitName(s)
	id, ok := number(rest, false)
	if on.platform == "" || !ok {
		people := forms(func(s syntax) string { return string(s.platform) + ":ID" })
		return "", fmt.Errorf("%.40q is not a person; write %s with the numeric id, such as telegram:42", s, people)
	}
	return PersonOn(on.platform, id), nil
}

// JoinPeople lists ids in one text.
func JoinPeople(people []Person, separator string) string {
	ids := make([]string, len(people))
	for i, who := range people {
		ids[i] = string(who)
	}
	return strings.Join(ids, separator)
}

// Platform is empty for the operator's names.
func (p Person) Platform() Platform {
	on, _ := splitName(string(p))
	return on.platform
}

// ID is the platform's own id for the person.
func (p Person) ID() string {
	_, id := splitName(string(p))
	return id
}

// Chat is a Telegram chat or a Discord channel, and perhaps a topic or thread
// in it. A Discord thread that has not been looked up yet is in ID.
type Chat struct {
	Platform Platform
	ID       string
	Thread   string
}

// ParseChat reads "telegram:CHAT[/TOPIC]" or "discord:CHANNEL_OR_THREAD".
func ParseChat(s string) (Chat, error) {
	on, rest := splitName(s)
	chat, topic, hasTopic := strings.Cut(rest, "/")
	id, ok := number(chat, on.negative)
	thread, threadOK := number(topic, false)
	if on.platform == "" || !ok || hasTopic && (!threadOK || !on.topics) {
		return Chat{}, fmt.Errorf("%.60q is not a chat; write %s, such as telegram:-1001234", s, forms(func(s syntax) string { return s.chat }))
	}
	return Chat{Platform: on.platform, ID: id, Thread: thread}, nil
}

// Channel drops the thread: it is what the cap and grants are bound to.
func (c Chat) Channel() Chat { return Chat{Platform: c.Platform, ID: c.ID} }

func (c Chat) String() string {
	switch {
	case c.ID == "":
		return string(c.Platform)
	case c.Thread == "":
		return string(c.Platform) + ":" + c.ID
	}
	return string(c.Platform) + ":" + c.ID + "/" + c.Thread
}

// MarshalText writes the chat as String does.
func (c Chat) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText reads back what MarshalText wrote. People's input goes through ParseChat.
func (c *Chat) UnmarshalText(text []byte) error {
	platform, rest, _ := strings.Cut(string(text), ":")
	c.Platform = Platform(platform)
	c.ID, c.Thread, _ = strings.Cut(rest, "/")
	return nil
}

func splitName(s string) (syntax, string) {
	name, rest, _ := strings.Cut(s, ":")
	on := syntaxOf(name)
	if on.platform == "" {
		return on, ""
	}
	return on, rest
}

// number gives an id its one spelling, so that 042 and 42 are the same person.
func number(s string, signed bool) (string, bool) {
	digits, negative := strings.CutPrefix(strings.TrimSpace(s), "-")
	n, err := strconv.ParseUint(digits, 10, 64)
	if err != nil || n == 0 || negative && !signed {
		return "", false
	}
	if negative {
		return "-" + strconv.FormatUint(n, 10), true
	}
	return strconv.FormatUint(n, 10), true
}

// Address is the chat as a setting would name it: with its thread only where the platform has a way to write one.
func (c Chat) Address() string {
	if syntaxOf(string(c.Platform)).topics {
		return c.String()
	}
	return c.Channel().String()
}

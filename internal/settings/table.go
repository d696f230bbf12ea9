package settings

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/roles"
)

// A definition gives one setting its flag, variable and key.
type definition struct {
	name     string
	fallback string
	example  string
	help     string
	secret   bool   // it has no flag, and no error repeats its value
	alias    string // another name for its flag
	list     bool   // its flag may be repeated
	forAgent bool   // each agent has its own value
	set      func(*Settings, string) error
}

func into[T any](field func(*Settings) *T, parse func(string) (T, error)) func(*Settings, string) error {
	return func(s *Settings, value string) (err error) {
		*field(s), err = parse(value)
		return err
	}
}

var table = append(serverDefinitions, agentDefinitions()...)

var serverDefinitions = []definition{
	{name: "listen", fallback: "127.0.0.1:8420", example: "127.0.0.1:8420", help: "Address to serve HTTP on.",
		set: into(func(s *Settings) *string { return &s.Listen }, address)},
	{name: "data", example: "/var/lib/elfbot", help: "Directory for the SQLite file and generated tokens.",
		set: into(func(s *Settings) *string { return &s.Data }, absolute)},
	{name: "database_url", secret: true, example: "postgres://elfbot:PASSWORD@db:5432/elfbot",
		set: into(func(s *Settings) *hidden { return &s.DatabaseURL }, secretURL("postgres", "postgresql"))},
	{name: "redis_url", secret: true, example: "redis://redis:6379",
		set: into(func(s *Settings) *hidden { return &s.RedisURL }, secretURL("redis", "rediss", "unix"))},
	{name: "public_url", example: "https://elfbot.example.com", help: "Where people and agents reach this server.",
		set: into(func(s *Settings) *string { return &s.PublicURL }, origin)},
	{name: "trusted_proxy", example: "10.0.0.0/8", help: "Networks of proxies whose X-Forwarded-For is believed.",
		set: into(func(s *Settings) *[]prefix { return &s.TrustedProxy }, list(network))},
	{name: "metrics_listen", example: "0.0.0.0:9091", help: "A second address that serves /metrics with no token.",
		set: into(func(s *Settings) *string { return &s.MetricsListen }, address)},
	{name: "log_level", fallback: "info", example: "debug", help: "debug, info, warn or error.",
		set: func(s *Settings, v string) error { return s.LogLevel.UnmarshalText([]byte(v)) }},
	{name: "log_format", fallback: "text", example: "json", help: "text or json.",
		set: into(func(s *Settings) *string { return &s.LogFormat }, choice("text", "json"))},

	{name: "telegram_token", secret: true, example: "123456:ABC-DEF1234ghIkl",
		set: into(func(s *Settings) *hidden { return &s.TelegramToken }, token)},
	{name: "telegram_url", fallback: "https://api.telegram.org", example: "https://api.telegram.org", help: "Root of a Telegram Bot API server.",
		set: into(func(s *Settings) *string { return &s.TelegramURL }, WebURL)},
	{name: "discord_token", secret: true, example: "MTIzNDU2.Gabcde.0123456789",
		set: into(func(s *Settings) *hidden { return &s.DiscordToken }, func(v string) (hidden, error) { return token(strings.TrimPrefix(v, "Bot ")) })},
	{name: "discord_url", fallback: "https://discord.com", example: "https://discord.com", help: "Replaces https://discord.com.",
		set: into(func(s *Settings) *string { return &s.DiscordURL }, WebURL)},
	{name: "discord_roles", example: "1234567890=admin,2345678901=member", help: "Discord server roles that make someone a member or an admin.",
		set: into(func(s *Settings) *map[string]roles.Role { return &s.DiscordRoles }, roleMap)},
	{name: "language", fallback: "en", example: "ja", help: "Language of prompts and replies: en, ru, zh or ja.",
		set: into(func(s *Settings) *string { return &s.Language }, ParseLanguage)},

	{name: "admins", example: "telegram:42,discord:1234567890", help: "People made admins while there is none.",
		set: into(func(s *Settings) *[]call.Person { return &s.Admins }, list(call.ParsePerson))},
	{name: "agent_token", secret: true, example: "$(openssl rand -hex 32)",
		set: into(func(s *Settings) *hidden { return &s.AgentToken }, token)},
	{name: "admin_token", secret: true, example: "$(openssl rand -hex 32)",
		set: into(func(s *Settings) *hidden { return &s.AdminToken }, token)},

	{name: "max_pending", fallback: "5", example: "5", help: "Open requests per channel.",
		set: into(func(s *Settings) *int { return &s.MaxPending }, count(1_000_000))},
	{name: "quiet_after", fallback: "10m", example: "10m", help: "While someone is away, tell them of a session with no call for this long.",
		set: into(func(s *Settings) *time.Duration { return &s.QuietAfter }, span(time.Second, day))},
	{name: "rate_limit", fallback: "50", example: "50", help: "Requests a second per agent.",
		set: into(func(s *Settings) *int { return &s.RateLimit }, count(1_000_000_000))},
	{name: "prompt_limit", fallback: "20", example: "20", help: "Prompts a minute per requester.",
		set: into(func(s *Settings) *int { return &s.PromptLimit }, count(1_000_000_000))},

	{name: "guardian", fallback: "off", example: "ask", help: "off, monitor, ask, guard or strict.",
		set: into(func(s *Settings) *string { return &s.Guardian }, choice("off", "monitor", "ask", "guard", "strict"))},
	{name: "guardian_url", example: "https://api.openai.com/v1", help: "An OpenAI-compatible endpoint, ending in /v1.",
		set: into(func(s *Settings) *string { return &s.GuardianURL }, WebURL)},
	{name: "guardian_key", secret: true, example: "sk-...",
		set: into(func(s *Settings) *hidden { return &s.GuardianKey }, token)},
	{name: "guardian_model", example: "MODEL_NAME", help: "The guardian's model.",
		set: func(s *Settings, v string) error { s.GuardianModel = v; return nil }},
	{name: "guardian_timeout", fallback: "15s", example: "1m", help: "How long the guardian's model may take.",
		set: into(func(s *Settings) *time.Duration { return &s.GuardianTimeout }, span(time.Second, 5*time.Minute))},

	{name: "audit_retention", example: "90d", help: "Drop audit rows older than this, at least 1d. Default: keep all.",
		set: into(func(s *Settings) *time.Duration { return &s.AuditRetention }, span(day, 100*365*day))},
	{name: "audit_async", fallback: "false", example: "true", help: "Answer automatic decisions before their audit rows commit.",
		set: into(func(s *Settings) *bool { return &s.AuditAsync }, ParseBool)},

	{name: "undo_keep", fallback: "7d", example: "14d", help: "How long this machine's hooks keep a checkpoint.",
		set: into(func(s *Settings) *time.Duration { return &s.UndoKeep }, span(time.Hour, 365*day))},
	{name: "undo_limit", fallback: humanize.Bytes(DefaultUndoLimit), example: "10GB", help: "The most disk that those checkpoints take.",
		set: into(func(s *Settings) *int64 { return &s.UndoLimit }, size)},
}

// find returns the value that was given, if one was, and where.
func (d definition) find(flags Given, file File) (value, where string) {
	switch inFile := file.values[d.name]; {
	case strings.TrimSpace(flags[d.name]) != "":
		return given(flags, d.name), fmt.Sprintf("--%s (%s)", flagName(d.name), Variable(d.name))
	case given(nil, d.name) != "":
		return given(nil, d.name), Variable(d.name)
	case inFile.text != "":
		return inFile.text, fmt.Sprintf("%s: line %d: %s (%s)", file.Path, inFile.line, d.name, Variable(d.name))
	}
	return "", Variable(d.name)
}

func (d definition) refuse(where string, err error) error {
	return fmt.Errorf("%s: %w; a valid example is %s=%s", where, err, Variable(d.name), d.example)
}

// IsSecret reports whether a setting's value must never be shown.
func IsSecret(name string) bool {
	return slices.ContainsFunc(table, func(d definition) bool { return d.name == name && (d.secret || d.name == "webhook") })
}

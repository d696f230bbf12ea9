// Package settings reads elfbot's settings from flags, ELFBOT_ variables and
// elfbot.yaml, in that order of precedence, and the files in its data directory.
package settings

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/files"
	"github.com/elfbot/elfbot/internal/secret"
	"github.com/elfbot/elfbot/roles"
)

// Settings is every setting, checked. The table in table.go describes each.
type Settings struct {
	Listen        string
	Data          string
	DatabaseURL   secret.Value
	RedisURL      secret.Value
	PublicURL     string
	TrustedProxy  []netip.Prefix
	MetricsListen string
	LogLevel      slog.Level
	LogFormat     string

	TelegramToken secret.Value
	TelegramURL   string
	DiscordToken  secret.Value
	DiscordURL    string
	DiscordRoles  map[string]roles.Role // by Discord role id
	Language      string

	Admins     []call.Person
	AgentToken secret.Value
	AdminToken secret.Value

	// Agent describes the agent named default. AgentGiven holds those of its settings
	// that flags and variables give, and AgentInFile those that elfbot.yaml gives.
	Agent
	AgentGiven, AgentInFile Changes

	MaxPending  int
	QuietAfter  time.Duration
	RateLimit   int
	PromptLimit int

	Guardian        string
	GuardianURL     string
	GuardianKey     secret.Value
	GuardianModel   string
	GuardianTimeout time.Duration

	AuditRetention time.Duration // zero keeps every row
	AuditAsync     bool

	// UndoKeep and UndoLimit bound the checkpoints on this machine, by age and in bytes.
	UndoKeep  time.Duration
	UndoLimit int64

	// Unsaved holds the settings that come from variables, and so would be missing from a service. Data is left out.
	Unsaved Given

	// File is the elfbot.yaml in use. Its Path is set even if it does not exist.
	File File

	// Disk is this machine's. If it is nil, no path is known to go through a link.
	Disk LinkFinder

	flags Given
}

// A LinkFinder tells where those of the paths lead that go through a symbolic link.
type LinkFinder interface {
	Links(paths []string) map[string]string
}

// Given holds the values of flags, by setting name. "config" names the file.
type Given map[string]string

// Load reads and checks all settings. Its error names each bad one with a valid example.
func Load(flags Given) (*Settings, error) {
	data, err := DataDir(flags["data"])
	if err != nil {
		return nil, err
	}
	path := given(flags, "config")
	named := path != ""
	if !named {
		path = filepath.Join(data, FileName)
	}
	file, err := ReadFile(path)
	if err != nil && (named || !errors.Is(err, os.ErrNotExist)) {
		return nil, err
	}
	return (&Settings{Data: data, Disk: files.Disk{}, flags: flags}).WithFile(file)
}

// WithPolicyOf returns a copy whose File is the other, with every setting left as it is.
func (s Settings) WithPolicyOf(file File) *Settings {
	file.Path = s.File.Path
	s.File = file
	return &s
}

// WithFile reads and checks all settings again, from the same flags and variables and this file.
func (s *Settings) WithFile(file File) (*Settings, error) {
	s = &Settings{Data: s.Data, File: file, AgentGiven: Changes{}, AgentInFile: Changes{}, Unsaved: Given{}, Disk: s.Disk, flags: s.flags}
	var problems []error
	for _, def := range table {
		value, where := def.find(s.flags, file)
		if def.forAgent && given(s.flags, def.name) != "" {
			s.AgentGiven[def.name] = value
		}
		if def.forAgent && file.Sets(def.name) {
			s.AgentInFile[def.name] = file.values[def.name].text
		}
		if fromShell := given(nil, def.name); fromShell != "" && fromShell != file.values[def.name].text && def.name != "data" {
			s.Unsaved[def.name] = fromShell
		}
		value = cmp.Or(value, def.fallback)
		if value == "" {
			continue
		}
		if err := def.set(s, value); err != nil {
			problems = append(problems, def.refuse(where, file.Mask(err)))
		}
	}
	if len(problems) > 0 {
		return nil, errors.Join(problems...)
	}
	return s, nil
}

// DataDir is the directory named by the flag's value or ELFBOT_DATA, or else the user's own.
func DataDir(flag string) (string, error) {
	if dir := given(Given{"data": flag}, "data"); dir != "" {
		return absolute(dir)
	}
	dir, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf("finding the data directory: %w; set ELFBOT_DATA, such as ELFBOT_DATA=/var/lib/elfbot", err)
	}
	return filepath.Join(dir, "elfbot"), nil
}

// absolute expands ~ as well, since a YAML file or a unit file has no shell to do it.
func absolute(path string) (string, error) {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		path = filepath.Join(home, rest)
	}
	return filepath.Abs(path)
}

// Variable is the environment variable for a setting.
func Variable(name string) string { return "ELFBOT_" + strings.ToUpper(name) }

func flagName(name string) string { return strings.ReplaceAll(name, "_", "-") }

func given(flags Given, name string) string {
	if value := strings.TrimSpace(flags[name]); value != "" {
		return value
	}
	return strings.TrimSpace(os.Getenv(Variable(name)))
}

// CheckServe refuses combinations under which a server would silently split or lose its state.
func (s *Settings) CheckServe() error {
	onFly := runsOnFly()
	postgres := s.DatabaseURL.IsSet()
	for _, rule := range []struct {
		broken bool
		text   string
	}{
		{s.RedisURL.IsSet() && !postgres, "ELFBOT_REDIS_URL is set without ELFBOT_DATABASE_URL, so each replica would keep its own records; " +
			"set ELFBOT_DATABASE_URL=postgres://elfbot:PASSWORD@db:5432/elfbot, or neither"},
		{postgres && !s.RedisURL.IsSet(), "ELFBOT_DATABASE_URL is set without ELFBOT_REDIS_URL, so replicas would not share limits or take turns listening; " +
			"set ELFBOT_REDIS_URL=redis://redis:6379, or neither"},
		{onFly && !postgres && !onOwnVolume(s.Data), "on Fly, SQLite in ELFBOT_DATA is lost at each deploy unless it is on a volume; " +
			"set ELFBOT_DATABASE_URL and ELFBOT_REDIS_URL, or mount a volume, set ELFBOT_DATA=/data and run one machine"},
		{onFly && postgres && (!s.AgentToken.IsSet() || !s.AdminToken.IsSet()), "on Fly, generated tokens are lost with the machine's disk; " +
			"set ELFBOT_AGENT_TOKEN and ELFBOT_ADMIN_TOKEN, each from `openssl rand -hex 32`"},
		{s.AgentToken.IsSet() && s.AgentToken.Reveal() == s.AdminToken.Reveal(), "ELFBOT_AGENT_TOKEN and ELFBOT_ADMIN_TOKEN are the same, " +
			"so an agent could answer itself; make each with `openssl rand -hex 32`"},
		{s.Guardian != "off" && s.GuardianModel == "", "ELFBOT_GUARDIAN needs a model; set ELFBOT_GUARDIAN_MODEL to a name that your endpoint serves"},
		{s.Guardian != "off" && s.GuardianURL == "", "ELFBOT_GUARDIAN needs an endpoint; set ELFBOT_GUARDIAN_URL, such as ELFBOT_GUARDIAN_URL=https://api.openai.com/v1"},
		{s.chatLacksBot(call.Telegram, s.TelegramToken), "ELFBOT_CHATS or ELFBOT_ESCALATE_TO names a Telegram chat, but there is no bot; set ELFBOT_TELEGRAM_TOKEN=123456:ABC..."},
		{s.chatLacksBot(call.Discord, s.DiscordToken), "ELFBOT_CHATS or ELFBOT_ESCALATE_TO names a Discord channel, but there is no bot; set ELFBOT_DISCORD_TOKEN=MTIz..."},
		{len(s.DiscordRoles) > 0 && !s.DiscordToken.IsSet(), "ELFBOT_DISCORD_ROLES needs a bot; set ELFBOT_DISCORD_TOKEN=MTIz..."},
	} {
		if rule.broken {
			return errors.New(rule.text)
		}
	}
	return s.Check()
}

func (s *Settings) chatLacksBot(platform call.Platform, token secret.Value) bool {
	on := func(c call.Chat) bool { return c.Platform == platform }
	return !token.IsSet() && (on(s.EscalateTo) || slices.ContainsFunc(s.Chats, on))
}

func runsOnFly() bool { return os.Getenv("FLY_APP_NAME") != "" }

// ProxyHeader is where a trusted proxy names the client. Fly ends X-Forwarded-For with the app's own address.
func ProxyHeader() string {
	if runsOnFly() {
		return "Fly-Client-IP"
	}
	return "X-Forwarded-For"
}

// onOwnVolume reports whether dir lies on a disk mounted below the root.
func onOwnVolume(dir string) bool {
	mounts, _ := os.ReadFile("/proc/self/mounts")
	for line := range strings.Lines(string(mounts)) {
		f := strings.Fields(line)
		if len(f) > 1 && strings.HasPrefix(f[0], "/dev/") && f[1] != "/" && strings.HasPrefix(dir+"/", f[1]+"/") {
			return true
		}
	}
	return false
}

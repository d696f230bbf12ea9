package server

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/elfbot/elfbot/api"
	"github.com/elfbot/elfbot/app/rules"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/channels"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/gate/policy"
	"github.com/elfbot/elfbot/internal/doctor"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/store"
)

// examination gathers the findings on one set of settings.
type examination struct {
	settings *settings.Settings
	findings []doctor.Finding
}

func (e *examination) add(level doctor.Level, what, fix string) {
	e.findings = append(e.findings, doctor.Finding{Level: level, What: what, Fix: fix})
}

// check adds one finding, and reports whether it was a good one.
func (e *examination) check(err error, good, fix string) bool {
	if err != nil {
		e.add(doctor.Fail, err.Error(), fix)
	} else {
		e.add(doctor.OK, good, "")
	}
	return err == nil
}

// CheckSettings refuses settings and rules with which a server would not start.
func CheckSettings(s *settings.Settings) error { return cmp.Or(s.CheckServe(), rules.Check(s)) }

// doctorLimit leaves a slow model the time for its two reviews.
func doctorLimit(s *settings.Settings) time.Duration { return time.Minute + 2*s.GuardianTimeout }

// Doctor checks all that a server depends on. A server that runs on this machine is
// asked about its own stores, chats and guardian, since it may have settings that this shell lacks.
func Doctor(ctx context.Context, where settings.Where) []doctor.Finding {
	s, err := where.Load()
	if err == nil {
		err = CheckSettings(s)
	}
	e := &examination{settings: s}
	if !e.check(err, "The settings and the policy are valid.", "Correct it, and run `elfbot doctor` again.") && s == nil {
		return e.findings
	}
	ctx, cancel := context.WithTimeout(ctx, 2*doctorLimit(s))
	defer cancel()
	servers, asked := e.server(ctx)

	own := &examination{settings: s}
	roster := own.stores(ctx)
	if !asked {
		own.chatsAndGuardian(ctx, roster)
	}
	if !asked || s.DatabaseURL.IsSet() {
		servers = append(servers, own.findings...)
	}
	for _, finding := range servers {
		if !slices.Contains(e.findings, finding) {
			e.findings = append(e.findings, finding)
		}
	}
	if p, err := policy.Load(s); err == nil && len(roster.Agents) > 0 {
		e.ruledAgents(p, roster)
	}
	e.findings = append(e.findings, Shortfalls(ctx, s)...)
	e.tokens(roster)
	return e.findings
}

// examine is the running server's part of Doctor.
func (sv *server) examine(ctx context.Context) []doctor.Finding {
	ctx, cancel := context.WithTimeout(ctx, doctorLimit(sv.settings))
	defer cancel()
	e := &examination{settings: sv.settings}
	if sv.rules.Waits() {
		e.add(doctor.Warn, sv.settings.File.Path+" has changed, and what the change loosens is not in force.", "Answer its request, or accept it with `elfbot reload`.")
	}
	e.redis(ctx, sv.coordinator)
	roster := e.database(ctx, sv.DB, nil)
	e.chatsAndGuardian(ctx, roster)
	for _, l := range sv.listeners {
		e.absentees(ctx, sv.DB, l.platform, slices.DeleteFunc(gate.Chats(roster), func(c call.Chat) bool { return c.Platform != l.platform.Name }))
	}
	return e.findings
}

func (e *examination) chatsAndGuardian(ctx context.Context, roster *store.Roster) {
	e.chats(ctx, roster)
	if s := e.settings; s.Guardian != "off" && s.GuardianURL != "" {
		e.findings = append(e.findings, newGuardian(s, nil).Doctor(ctx)...)
	}
}

// stores returns what the database holds, which is nothing before the first start.
func (e *examination) stores(ctx context.Context) *store.Roster {
	s := e.settings
	if c, err := openCoordinator(ctx, s, "doctor", slog.New(slog.DiscardHandler)); err != nil {
		e.add(doctor.Fail, err.Error(), redisFix)
	} else {
		defer c.Close()
		e.redis(ctx, c)
	}
	if !HasDB(s) {
		e.add(doctor.OK, "There is no database yet; `elfbot serve` makes one in "+s.Data+".", "")
		return &store.Roster{}
	}
	db, err := OpenDB(ctx, s)
	if err == nil {
		defer db.Close()
	}
	return e.database(ctx, db, err)
}

const redisFix = "Start Redis or correct ELFBOT_REDIS_URL; a server that needs TLS takes rediss://, and an ACL must allow ~elfbot:* and &elfbot:*."

func (e *examination) redis(ctx context.Context, c coordinator) {
	if e.settings.RedisURL.IsSet() {
		e.check(c.Check(ctx), "Redis answers, and runs scripts.", redisFix)
	}
}

// database checks a database, or reports why it could not be opened.
func (e *examination) database(ctx context.Context, db *store.DB, err error) *store.Roster {
	kind, fix := "SQLite", "Check that ELFBOT_DATA is writable, and that its disk has room."
	if e.settings.DatabaseURL.IsSet() {
		kind, fix = "Postgres", "Start Postgres or correct ELFBOT_DATABASE_URL; its user must be able to create tables."
	}
	if err == nil {
		err = db.Probe(ctx)
	}
	if !e.check(err, kind+" answers, and takes writes.", fix) {
		return &store.Roster{}
	}
	if db.Roster().Paused {
		e.add(doctor.Warn, "The gate is paused, so every request is denied.", "Run `elfbot resume`.")
	}
	e.replicaRules(ctx, db)
	troubles, _ := db.WebhookTroubles(ctx) // the database has just answered
	for _, t := range troubles {
		e.add(doctor.Warn, fmt.Sprintf("The webhook of the agent %s has not taken %d of its endings: %s.", t.Agent, t.Waiting, t.Problem),
			"Start its receiver, or correct it with `elfbot agents set "+t.Agent+" --webhook URL`. They are retried for 3 days.")
	}
	for _, agent := range db.Roster().Agents {
		if agent.Paused {
			e.add(doctor.Warn, "The agent "+agent.Name+" is paused, so its requests are denied.", "Run `elfbot resume "+agent.Name+"`.")
		}
	}
	return db.Roster()
}

func (e *examination) ruledAgents(p *policy.Policy, roster *store.Roster) {
	for _, name := range p.Agents() {
		if name != store.DefaultAgent && roster.Agent(name) == nil {
			e.add(doctor.Warn, fmt.Sprintf("elfbot.yaml has rules for the agent %q, but there is none of that name.", name), "Correct the name, or run `elfbot agents add`.")
		}
	}
}

func (e *examination) tokens(roster *store.Roster) {
	local := settings.Local(e.settings.Data)
	agent, admin := newOwnTokens(e.settings)
	for _, t := range []*ownToken{agent, admin} {
		token, source, stored := t.given.Reveal(), t.variable, t.stored(roster)
		if token == "" {
			token, _ = local.Read(t.file)
			source = local.Path(t.file)
		}
		info, err := os.Stat(local.Path(t.file))
		switch {
		case err == nil && runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0:
			e.add(doctor.Fail, "Other users can read "+local.Path(t.file)+".", "Run `chmod 600` on it, and replace the token.")
		case stored == "":
		case token == "":
			e.add(doctor.Warn, "This shell does not have the server's "+t.variable+".", "Set it here, to use the commands that need it.")
		case gate.HashToken(token) != stored:
			e.add(doctor.Warn, "The token in "+source+" is not the one in force.", "Set "+t.variable+" to the server's, or restart the server with this one.")
		case len(token) < shortToken:
			e.add(doctor.Warn, "The token in "+source+" is short enough to guess.", "Make one with `openssl rand -hex 32`.")
		default:
			e.add(doctor.OK, "The token in "+source+" is in force.", "")
		}
	}
}

// server checks the server on this machine, and returns its own findings if it gives them.
func (e *examination) server(ctx context.Context) (findings []doctor.Finding, asked bool) {
	s := e.settings
	health, err := Ready(ctx, s)
	if err != nil {
		e.add(doctor.Warn, err.Error(), "Run `elfbot service install` or `elfbot serve`, unless the server is on another machine.")
		return nil, false
	}
	e.add(doctor.OK, "The server on this machine is ready.", "")
	for _, platform := range slices.Sorted(maps.Keys(health.Platforms)) {
		if state := health.Platforms[platform]; state != "ok" {
			e.add(doctor.Warn, fmt.Sprintf("Its connection to %s is in trouble: %s", platform, state), "See docs/"+platform+".md.")
		}
	}
	for _, platform := range Platforms(s) {
		if health.Platforms[string(platform.Name)] == "" {
			e.add(doctor.Warn, platform.Name.TokenVariable()+" is set here, but the server was started without it.", "Restart the server.")
		}
	}
	token, _ := settings.Local(s.Data).Read(settings.AdminTokenFile)
	report, err := askLocal[api.Findings](ctx, s, "/v1/admin/doctor", cmp.Or(s.AdminToken.Reveal(), token))
	return report.Findings, err == nil
}

func (e *examination) chats(ctx context.Context, roster *store.Roster) {
	s := e.settings
	platforms := Platforms(s)
	chats := gate.Chats(roster)
	for _, chat := range append(slices.Clone(s.Chats), s.EscalateTo) {
		chat = roster.Current(chat)
		if chat.ID != "" && !slices.Contains(chats, chat) {
			chats = append(chats, chat)
		}
	}
	if len(platforms)+len(chats) == 0 {
		e.add(doctor.OK, "No chat is set, so requests go to the terminal or the approvals page.", "")
	}
	const pair = "Send the bot the /pair code that `elfbot serve` or `elfbot pair` prints."
	for _, name := range call.ChatPlatforms() {
		own := slices.DeleteFunc(slices.Clone(chats), func(c call.Chat) bool { return c.Platform != name })
		i := slices.IndexFunc(platforms, func(p channels.Platform) bool { return p.Name == name })
		if i >= 0 {
			e.findings = append(e.findings, platforms[i].Doctor(ctx, own)...)
		}
		switch {
		case i < 0 && len(own) > 0:
			e.add(doctor.Warn, fmt.Sprintf("An agent uses %s, but no bot for it is set here.", own[0]), "Set "+name.TokenVariable()+".")
		case i < 0:
		case len(own) == 0:
			e.add(doctor.Warn, fmt.Sprintf("No chat on %s is paired yet.", name), pair)
		case platforms[i].Roles == nil && !e.hasAdmin(roster, name):
			e.add(doctor.Fail, fmt.Sprintf("There is no admin on %s, so nobody could answer there.", name), pair+" Or set ELFBOT_ADMINS.")
		}
	}
}

func (e *examination) hasAdmin(roster *store.Roster, platform call.Platform) bool {
	var admins []call.Person
	for _, m := range roster.People {
		if m.Role == roles.Admin {
			admins = append(admins, m.Person)
		}
	}
	if admins == nil {
		admins = e.settings.Admins
	}
	return slices.ContainsFunc(admins, func(p call.Person) bool { return p.Platform() == platform })
}

package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/elfbot/elfbot/agents/install"
	"github.com/elfbot/elfbot/app/server"
	"github.com/elfbot/elfbot/internal/doctor"
	"github.com/elfbot/elfbot/internal/settings"
)

// serverCommands run and administer the server.
type serverCommands struct {
	Serve   serveCommand   `cmd:"" group:"Server" help:"Run the gate."`
	Migrate migrateCommand `cmd:"" group:"Server" help:"Bring the database's schema up to date, and exit."`
	Doctor  doctorCommand  `cmd:"" group:"Server" help:"Check the stores, tokens, chats, guardian and hooks, and say how to fix each."`
	Health  healthCommand  `cmd:"" group:"Server" help:"Exit with 0 if the server on this machine is ready."`
	Version versionCommand `cmd:"" group:"Server" help:"Print the version."`

	Open     openCommand     `cmd:"" group:"Admin" help:"Make a one-time link to the approvals page."`
	Pair     pairCommand     `cmd:"" group:"Admin" help:"Make a pairing code, to add an admin and a chat."`
	Roles    rolesCommands   `cmd:"" group:"Admin" help:"List, set and remove people's roles."`
	Agents   agentsCommands  `cmd:"" group:"Admin" help:"List, add, change, rotate and remove agents."`
	Grants   grantsCommands  `cmd:"" group:"Admin" help:"List and revoke grants."`
	Pause    pauseCommand    `cmd:"" group:"Admin" help:"Deny every request, or one agent's, open ones too."`
	Resume   resumeCommand   `cmd:"" group:"Admin" help:"Undo pause."`
	Reload   reloadCommand   `cmd:"" group:"Admin" help:"Accept elfbot.yaml as it is now, with whatever it loosens."`
	Restored restoredCommand `cmd:"" group:"Admin" help:"After restoring a backup, end its open requests, grants and sign-ins."`
	Audit    auditCommands   `cmd:"" group:"Admin" help:"Search, follow, export and verify the audit log."`
}

func newServerCommands() serverCommands {
	return serverCommands{
		Serve:  serveCommand{Flags: settings.NewFlags()},
		Agents: agentsCommands{Add: agentsAdd{Flags: settings.NewAgentFlags()}, Set: agentsSet{Flags: settings.NewAgentFlags()}},
	}
}

type serveCommand struct {
	settings.Flags `embed:""`
}

func (*serveCommand) Help() string {
	return "Each flag is also a variable (--max-pending is ELFBOT_MAX_PENDING) and a key in elfbot.yaml (max_pending). " +
		"Secrets have no flag: ELFBOT_TELEGRAM_TOKEN, ELFBOT_DISCORD_TOKEN, ELFBOT_DATABASE_URL, ELFBOT_REDIS_URL, " +
		"ELFBOT_AGENT_TOKEN, ELFBOT_ADMIN_TOKEN and ELFBOT_GUARDIAN_KEY."
}

func (c *serveCommand) Run() error {
	s, err := settings.Load(c.Given())
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the drain
	reload := make(chan os.Signal, 1)
	signal.Notify(reload, syscall.SIGHUP)
	server.TuneMemory()
	return server.Serve(ctx, s, version(), reload)
}

type migrateCommand struct {
	settings.Where `embed:""`
	FromSqlite     bool `help:"Copy everything from the data directory's SQLite file into an unused Postgres database."`
}

func (c *migrateCommand) Run() error {
	s, err := c.Load()
	if err != nil {
		return err
	}
	if c.FromSqlite {
		report, err := server.MoveToPostgres(context.Background(), s)
		if err == nil {
			fmt.Printf("Everything is now in Postgres, with %d audit rows. The SQLite file is no longer used.\nHead: %s\n", report.Rows, report.Head)
		}
		return err
	}
	db, err := server.OpenDB(context.Background(), s)
	if err != nil {
		return err
	}
	fmt.Println("The schema is up to date.")
	return db.Close()
}

type doctorCommand struct {
	settings.Where `embed:""`
}

func (c *doctorCommand) Run() error {
	ctx := context.Background()
	findings := server.Doctor(ctx, c.Where)
	if _, sv, err := userService(c.Where); err == nil {
		findings = append(findings, sv.Doctor()...)
	}
	if !doctor.Print(os.Stdout, append(findings, install.Doctor(ctx)...)) {
		return exitStatus(1)
	}
	return nil
}

type healthCommand struct {
	settings.Where `embed:""`
}

func (c *healthCommand) Run() error {
	s, err := c.Load()
	if err != nil {
		return err
	}
	_, err = server.Ready(context.Background(), s)
	return err
}

// release is set by the linker in release archives.
var release string

func version() string {
	if info, ok := debug.ReadBuildInfo(); release == "" && ok {
		return info.Main.Version
	}
	return release
}

type versionCommand struct{}

func (versionCommand) Run() error {
	fmt.Printf("elfbot %s (%s, %s/%s)\n", version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return nil
}

// Command elfbot is the gate that AI agents ask before they run a tool.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/alecthomas/kong"

	"github.com/elfbot/elfbot/agents/sandbox"
)

type cli struct {
	Setup   setupCommand    `cmd:"" group:"Start" help:"Make a bot, pair your phone, install the service and hook your agents."`
	Service serviceCommands `cmd:"" group:"Start" help:"Keep the server running as your own service."`

	Server serverCommands `embed:""`
	Agent  agentCommands  `embed:""`
	Policy policyCommands `embed:""`

	Completion completionCommand `cmd:"" group:"Server" help:"Print the line that turns on shell completion."`
}

// exitStatus ends the program with that status and no further message.
type exitStatus int

func (e exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// grammar leaves the other commands out for a hook, which runs before every
// tool call and would spend a quarter of its time on describing them to kong.
func grammar(args []string) any {
	if len(args) > 0 && args[0] == "hook" {
		return &struct {
			Hook hookCommand `cmd:"" help:"Answer one of a coding agent's hook events."`
		}{}
	}
	return &cli{Server: newServerCommands()}
}

func main() {
	if len(os.Args) > 2 && os.Args[1] == insideArgument {
		os.Exit(runInside(os.Args[2], os.Args[3:]))
	}
	if len(os.Args) > 2 && os.Args[1] == sandbox.WrapArgument {
		os.Exit(runWrap(os.Args[2], os.Args[3:]))
	}
	if len(os.Args) > 2 && os.Args[1] == "courier" {
		os.Exit(runCourier(os.Args[2], os.Args[3:]))
	}
	parser := kong.Must(grammar(os.Args[1:]),
		kong.Name("elfbot"),
		kong.Description("The gate that AI agents ask before they run a tool."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
	)
	if len(os.Args) > 1 && os.Args[1] == completeArgument {
		for _, word := range completions(parser.Model.Node, os.Getenv("COMP_LINE")) {
			fmt.Println(word)
		}
		return
	}
	ctx, err := parser.Parse(os.Args[1:])
	if err != nil {
		// Status 2 with text on stderr is also what makes an agent block a miswritten hook.
		fmt.Fprintf(os.Stderr, "elfbot: %v\nRun `elfbot --help` for usage.\n", err)
		os.Exit(2)
	}
	if err = ctx.Run(); err == nil {
		return
	}
	status, ok := errors.AsType[exitStatus](err)
	if !ok {
		fmt.Fprintf(os.Stderr, "elfbot: %v\n", err)
		status = 1
	}
	os.Exit(int(status))
}

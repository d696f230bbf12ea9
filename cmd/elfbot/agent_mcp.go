package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/elfbot/elfbot/agents"
	"github.com/elfbot/elfbot/agents/connection"
	"github.com/elfbot/elfbot/agents/mcpproxy"
)

type mcpCommand struct {
	Name      string             `help:"The SERVER in mcp__SERVER__TOOL. Default: taken from the command or the URL." placeholder:"SERVER"`
	Header    map[string]string  `help:"For a URL: an HTTP header, and the environment variable that holds its value." placeholder:"HEADER=VARIABLE"`
	Workspace string             `help:"The project's root. Default: this directory." placeholder:"DIR"`
	Options   connection.Options `embed:""`
	Server    []string           `arg:"" passthrough:"partial" help:"The server's command, or its URL."`
}

func (c *mcpCommand) Run() error {
	target, err := afterDashes(c.Server)
	if err != nil {
		return err
	}
	name := cmp.Or(strings.TrimSpace(c.Name), mcpproxy.Name(target))
	server, err := mcpproxy.Transport(target, c.Header)
	if err != nil {
		return err
	}
	session, err := mcpproxy.NewSession(name, c.Workspace, c.Options)
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "elfbot: tool calls are gated as %s\n", agents.MCPTool(name, "TOOL"))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	defer session.End()
	return mcpproxy.Run(ctx, mcpproxy.Lines(os.Stdin, os.Stdout, os.Stderr), server, session.Check)
}

package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/elfbot/elfbot/agents/courier"
	"github.com/elfbot/elfbot/agents/courier/inside"
)

// runCourier runs the courier, or one of its stand-ins in the sandbox. Only the hook and the courier's own
// scripts start these, with other programs' arguments, so they are no part of the command line's grammar.
func runCourier(name string, args []string) int {
	if name != "serve" || len(args) != 1 {
		return inside.Run(context.Background(), name, args)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if courier.Serve(ctx, args[0], os.Stdout) != nil {
		return 1
	}
	return 0
}

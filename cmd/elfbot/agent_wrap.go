package main

import (
	"context"
	"fmt"
	"os"

	"github.com/elfbot/elfbot/agents/sandbox"
)

// runWrap starts a sandbox for Codex, which takes the kit's script for bubblewrap. It returns the status to end with.
func runWrap(kit string, args []string) int {
	status, err := sandbox.Kit(kit).Wrap(context.Background(), args, func(program string, args []string) int { return startProgram(program, args) })
	if err != nil {
		fmt.Fprintf(os.Stderr, "elfbot: the sandbox did not start: %v\n", err)
		return 1
	}
	return status
}

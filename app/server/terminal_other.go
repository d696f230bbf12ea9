//go:build !unix

package server

import (
	"os"

	"golang.org/x/term"
)

func hasTerminal() bool {
	return term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd()))
}

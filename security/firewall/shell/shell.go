// Package shell works out what a command would do, without running it.
package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
)

// Dialect is a shell's language.
type Dialect int

// The dialects.
const (
	Bash Dialect = iota
	PowerShell
	Cmd
)

// Read adds the effects of a command that starts in the clean directory dir.
func Read(e *effect.Effects, _ Dialect, command, dir string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		e.Flag("unparsable", "cannot be parsed")
		return
	}
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.Redirect:
			if node.Hdoc == nil && node.Op != syntax.DplOut {
				e.Touch(effect.Access{Op: effect.Write, Written: node.Word.Lit(), Redirect: true}, dir)
			}
		case *syntax.CallExpr:
			c := effect.Command{Parent: -1}
			for _, word := range node.Args {
				text := word.Lit()
				if text == "" {
					text = place.Unknown
				}
				c.Words = append(c.Words, text)
				e.Touch(effect.Access{Op: effect.Name, Written: e.Site.ExpandHome(text)}, dir)
			}
			if len(c.Words) > 0 {
				c.Program = place.Base(c.Words[0])
			}
			if c.Program == "sudo" {
				e.Flag("privilege", "runs with raised privileges")
			}
			e.Commands = append(e.Commands, c)
		}
	}
}

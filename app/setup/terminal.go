package setup

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/elfbot/elfbot/internal/settings"
)

var errNoInput = errors.New("the input ended before setup did; run it in a terminal, or with --yes")

// terminal asks questions. With yes set, it takes each default in place of asking.
type terminal struct {
	yes bool
	err error // the first failure to read; later questions take their defaults
}

func (*terminal) say(format string, args ...any) { fmt.Printf(format+"\n", args...) }

// line reads byte by byte, so that nothing typed ahead is kept from a later hidden read.
func (t *terminal) line(prompt string, hidden bool) string {
	if t.err != nil {
		return ""
	}
	fmt.Print(prompt + " ")
	var typed []byte
	if fd := int(os.Stdin.Fd()); hidden && term.IsTerminal(fd) {
		typed, t.err = term.ReadPassword(fd)
		fmt.Println()
		return strings.TrimSpace(string(typed))
	}
	for one := make([]byte, 1); ; typed = append(typed, one[0]) {
		if _, err := io.ReadFull(os.Stdin, one); err != nil {
			t.err = errNoInput
		}
		if t.err != nil || one[0] == '\n' {
			return strings.TrimSpace(string(typed))
		}
	}
}

func (t *terminal) confirm(question string, usually bool) bool {
	hint := " [y/N]"
	if usually {
		hint = " [Y/n]"
	}
	for !t.yes {
		typed := t.line(question+hint, false)
		if typed == "" {
			break
		}
		if answer, err := settings.ParseBool(typed); err == nil {
			return answer
		}
		t.say("Answer y or n.")
	}
	return usually
}

// choose returns the index of the choice that is typed, by its number or its name. The first is the default.
func (t *terminal) choose(question string, choices []string) int {
	t.say("%s", question)
	for i, choice := range choices {
		t.say("  %d. %s", i+1, choice)
	}
	for {
		typed := strings.ToLower(t.line("Choose [1]:", false))
		for i, choice := range choices {
			if typed == fmt.Sprint(i+1) || strings.HasPrefix(strings.ToLower(choice), typed) {
				return i
			}
		}
		t.say("Type a number from 1 to %d.", len(choices))
	}
}

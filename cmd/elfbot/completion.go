package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// completeArgument is how a shell asks for completions. COMP_LINE alone must
// not do it: a hook that inherited that variable would exit without a verdict.
const completeArgument = "__complete"

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (*completionCommand) Help() string {
	return `Add eval "$(elfbot completion bash)" to ~/.bashrc, the same with zsh to ~/.zshrc, or "elfbot completion fish | source" to config.fish.`
}

func (c *completionCommand) Run() error {
	const bash = "complete -o default -C 'elfbot " + completeArgument + "' elfbot"
	_, err := fmt.Println(map[string]string{
		"bash": bash,
		"zsh":  "autoload -U +X compinit bashcompinit; (( $+functions[compdef] )) || compinit; bashcompinit; " + bash,
		"fish": `complete -c elfbot -f -a '(env COMP_LINE=(commandline -cp) elfbot ` + completeArgument + `)'`,
	}[c.Shell])
	return err
}

// completions lists the commands, flags and fixed arguments that could finish the last word of a line.
func completions(command *kong.Node, line string) (words []string) {
	typed := strings.Split(line, " ")
	partial := typed[len(typed)-1]
	for _, word := range typed[:len(typed)-1] {
		if i := slices.IndexFunc(command.Children, func(child *kong.Node) bool { return child.Name == word }); i >= 0 {
			command = command.Children[i]
		}
	}
	for _, child := range command.Children {
		if !child.Hidden {
			words = append(words, child.Name)
		}
	}
	for _, argument := range command.Positional {
		words = append(words, argument.EnumSlice()...)
	}
	if strings.HasPrefix(partial, "-") {
		for _, flag := range slices.Concat(cmp.Or(command.DefaultCmd, command).AllFlags(true)...) {
			words = append(words, "--"+flag.Name)
		}
	}
	return slices.DeleteFunc(words, func(word string) bool { return word == "" || !strings.HasPrefix(word, partial) })
}

package main

import "fmt"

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

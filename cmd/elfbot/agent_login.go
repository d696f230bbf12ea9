package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/elfbot/elfbot/agents/connection"
	"github.com/elfbot/elfbot/internal/secret"
	"github.com/elfbot/elfbot/internal/settings"
)

type loginPlace struct {
	Data string `help:"The data directory, which holds the login (ELFBOT_DATA)." placeholder:"DIR"`
}

func (p loginPlace) local() (settings.Local, error) {
	dir, err := settings.DataDir(p.Data)
	return settings.Local(dir), err
}

type loginCommand struct {
	URL   string     `arg:"" help:"The server's address. The token is read from ELFBOT_TOKEN, or else standard input."`
	Place loginPlace `embed:""`
}

func (c *loginCommand) Run() error {
	url, err := settings.WebURL(c.URL)
	if err != nil {
		return fmt.Errorf("the address is %w, such as https://elfbot.example.com", err)
	}
	local, err := c.Place.local()
	if err != nil {
		return err
	}
	if connection.Unencrypted(url) {
		fmt.Fprintln(os.Stderr, "elfbot: over http, anyone on the network can read the token and forge an approval; prefer https")
	}
	token, err := readAgentToken()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 15*time.Second)
	defer cancel()
	profile, err := connection.Login(ctx, local, url, token)
	if err != nil {
		return err
	}
	fmt.Printf("Logged in to %s as the agent %q, in %s mode. The token is stored in %s.\n", url, profile.Name, profile.Mode, local)
	return nil
}

func readAgentToken() (secret.Value, error) {
	if token := secret.New(os.Getenv("ELFBOT_TOKEN")); token.IsSet() {
		return token, nil
	}
	if stdin := int(os.Stdin.Fd()); term.IsTerminal(stdin) {
		fmt.Fprint(os.Stderr, "Agent token: ")
		typed, err := term.ReadPassword(stdin)
		fmt.Fprintln(os.Stderr)
		return secret.New(string(typed)), err
	}
	lines := bufio.NewScanner(os.Stdin)
	lines.Scan()
	return secret.New(strings.TrimPrefix(lines.Text(), "\ufeff")), lines.Err()
}

type logoutCommand struct {
	Place loginPlace `embed:""`
}

func (c *logoutCommand) Run() error {
	local, err := c.Place.local()
	if err != nil {
		return err
	}
	return connection.Logout(local)
}

package connection

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/client"
	"github.com/elfbot/elfbot/internal/secret"
	"github.com/elfbot/elfbot/internal/settings"
)

// LoginFile holds the login. It lies in the data directory, which the firewall keeps agents out of.
const LoginFile = "login.json"

type login struct {
	URL   string `json:"url"`
	Token string `json:"token"`
}

// readLogin returns the zero login if none is stored.
func readLogin(local settings.Local) (login, error) {
	var stored login
	text, err := local.Read(LoginFile)
	if err != nil || text == "" {
		return stored, err
	}
	if json.Unmarshal([]byte(strings.TrimPrefix(text, "\ufeff")), &stored) != nil || stored.URL == "" || stored.Token == "" {
		return login{}, fmt.Errorf("%s is damaged; run `elfbot login URL` again, or `elfbot logout`", local.Path(LoginFile))
	}
	return stored, nil
}

// Login stores a server's URL and an agent's token, private to the user, once the server has accepted them.
func Login(ctx context.Context, local settings.Local, server string, token secret.Value) (call.Profile, error) {
	if !token.IsSet() {
		return call.Profile{}, errors.New("no token was given; `elfbot agents add NAME` makes one on the server")
	}
	profile, err := client.New(server, token.Reveal()).Profile(ctx)
	if err != nil {
		return profile, fmt.Errorf("nothing was stored: %w", err)
	}
	data, err := json.Marshal(login{URL: server, Token: token.Reveal()})
	if err != nil {
		return profile, err
	}
	return profile, local.Write(LoginFile, string(data))
}

// Logout forgets the stored login, if there is one.
func Logout(local settings.Local) error {
	if err := os.Remove(local.Path(LoginFile)); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}

// Unencrypted reports whether requests to a server would cross a network in the clear.
func Unencrypted(server string) bool {
	u, err := url.Parse(server)
	return err == nil && u.Scheme == "http" && u.Hostname() != "localhost" && !net.ParseIP(u.Hostname()).IsLoopback()
}

// LoggedIn reports whether a login is stored, sound or not.
func LoggedIn(local settings.Local) bool {
	stored, err := readLogin(local)
	return err != nil || stored.URL != ""
}

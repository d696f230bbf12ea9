package connection_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/agents/connection"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/secret"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/testkit/agenttest"
)

func TestEachTokenGoesOnlyToItsOwnServer(t *testing.T) {
	data := settings.Local(filepath.Join(agenttest.Isolate(t), "data"))
	local, remote, other := agenttest.NewGate(t, call.Allow, call.ByMode), agenttest.NewGate(t, call.Allow, call.ByMode), agenttest.NewGate(t, call.Allow, call.ByMode)
	expect := func(name string, server *agenttest.Gate, token string, env ...string) {
		t.Run(name, func(t *testing.T) {
			for _, variable := range env {
				name, value, _ := strings.Cut(variable, "=")
				t.Setenv(name, value)
			}
			g, err := connection.Open(connection.Options{})
			if server == nil {
				if err == nil || !strings.Contains(err.Error(), token) {
					t.Errorf("want an error with %q, got %v", token, err)
				}
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			server.Tokens = nil
			if _, err := g.Profile(t.Context()); err != nil || len(server.Tokens) != 1 || server.Tokens[0] != token {
				t.Errorf("got %q, %v", server.Tokens, err)
			}
		})
	}
	expect("nothing is set up", nil, "elfbot serve")
	agenttest.Write(t, data.Path(settings.URLFile), local.URL+"\r\n")
	agenttest.Write(t, data.Path(settings.AgentTokenFile), "local\n")
	expect("the local server's files", local, "local")
	expect("the local server's variable", local, "given", "ELFBOT_AGENT_TOKEN=given")
	expect("the local server by another spelling", local, "local", "ELFBOT_URL= "+strings.Replace(local.URL, "127.0.0.1", "localhost", 1)+"/")

	if _, err := connection.Login(t.Context(), data, remote.URL, secret.New("remote")); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(data.Path("login.json")); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the login is not private: %v, %v", info, err)
	}
	expect("a login comes before the local server", remote, "remote", "ELFBOT_AGENT_TOKEN=given")
	expect("the local server by its URL", local, "local", "ELFBOT_URL="+local.URL)
	expect("the environment comes first", other, "env", "ELFBOT_URL="+other.URL, "ELFBOT_TOKEN=env\n")
	expect("another URL gets no stored token", nil, "ELFBOT_TOKEN", "ELFBOT_URL="+other.URL, "ELFBOT_AGENT_TOKEN=given")
	expect("a bad URL", nil, "ELFBOT_URL", "ELFBOT_URL=localhost:8420")

	agenttest.Write(t, data.Path("login.json"), "{")
	expect("a damaged login does not fall back", nil, "elfbot login")
	if err := connection.Logout(data); err != nil {
		t.Fatal(err)
	}
	expect("after logging out", local, "local")
}

package mcpproxy

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func remoteURL(target []string) (*url.URL, bool) {
	u, err := url.Parse(target[0])
	return u, err == nil && len(target) == 1 && (u.Scheme == "http" || u.Scheme == "https")
}

// Transport reaches the server that target names: one URL, or a command.
// headers maps an HTTP header to the environment variable that holds its value.
func Transport(target []string, headers map[string]string) (mcp.Transport, error) {
	if _, remote := remoteURL(target); remote {
		header := http.Header{}
		for name, variable := range headers {
			value := strings.TrimSpace(os.Getenv(variable))
			if value == "" {
				return nil, fmt.Errorf("--header %s must name an environment variable that is set, as in --header Authorization=MY_SERVER_AUTH", name)
			}
			header.Set(name, value)
		}
		return Remote{URL: target[0], Header: header}, nil
	}
	if len(headers) > 0 {
		return nil, errors.New("--header is for a server that is given by URL")
	}
	return command(target), nil
}

var (
	launchers = strings.Fields("npx npm pnpm yarn bunx bun node deno tsx uv uvx pipx python python3 docker podman go cargo java dotnet sh bash cmd env run exec dlx tool")
	generic   = strings.Fields("mcp server index main app cli dist build src bin cmd lib www api")
)

// Name derives a server's name from how it is reached. The name that a server
// gives itself is not used, or it could claim another's rules and grants.
func Name(target []string) string {
	if u, remote := remoteURL(target); remote {
		host := u.Hostname()
		if net.ParseIP(host) != nil || !strings.Contains(host, ".") {
			return cmp.Or(distinctive(u.Host), "server")
		}
		return cmp.Or(distinctive(host[:strings.LastIndexByte(host, '.')]), distinctive(host), "server")
	}
	for i, arg := range target {
		if _, err := os.Stat(arg); err == nil {
			arg, _ = filepath.Abs(arg) // for server.js, the folder says more
		} else {
			arg, _, _ = strings.Cut(arg, " ")
		}
		// Options and their likely values may be secrets.
		optionValue := i > 0 && slices.Contains([]string{"-e", "--env", "-v", "--volume", "--mount", "--name", "--network", "--with", "--directory", "--python"}, target[i-1])
		if strings.HasPrefix(arg, "-") || strings.Contains(arg, "=") || optionValue {
			continue
		}
		parts := strings.Split(filepath.ToSlash(arg), "/")
		if slices.Contains(launchers, strings.TrimSuffix(parts[len(parts)-1], ".exe")) {
			continue
		}
		for _, part := range slices.Backward(parts) {
			part, _, _ = strings.Cut(strings.TrimPrefix(part, "@"), "@")
			part, _, _ = strings.Cut(part, ":")
			if name := distinctive(strings.TrimSuffix(part, filepath.Ext(part))); name != "" {
				return name
			}
		}
		break
	}
	return "server"
}

// distinctive joins the words of s that not every server has.
func distinctive(s string) string {
	words := strings.FieldsFunc(strings.ToLower(s), func(c rune) bool { return (c < 'a' || c > 'z') && (c < '0' || c > '9') })
	return strings.Join(slices.DeleteFunc(words, func(w string) bool { return slices.Contains(generic, w) }), "-")
}

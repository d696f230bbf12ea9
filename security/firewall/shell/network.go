package shell

import (
	"cmp"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
	"github.com/elfbot/elfbot/security/forge"
)

// download records which files now hold what came from the network.
func download(r *reader, c *invocation) string {
	saved, ok := c.value("-o", "--output")
	if c.name == "wget" {
		saved, ok = c.value("-O", "--output-document")
	}
	if ok {
		r.remember(saved, hidden, false)
	} else if c.name != "curl" || c.has("-O", "--remote-name") {
		for _, arg := range c.operands {
			if u, err := url.Parse(arg); err == nil && u.Path != "" && !c.has("-P", "--output-dir", "--spider") {
				r.touch(effect.Write, "./"+path.Base(u.Path), false)
				r.remember(path.Base(u.Path), hidden, false)
			}
		}
	}
	if r.dialect == PowerShell {
		// There the name may stand for Invoke-WebRequest, whose options differ.
		for _, arg := range c.operands {
			r.mention(arg)
		}
	}
	if c.has("-n", "--netrc") && c.name == "curl" {
		r.touch(effect.Read, "~/.netrc", false)
	}
	method, _ := c.value("-X", "--request", "--method")
	sends := slices.ContainsFunc(c.given, func(o option) bool {
		return c.name == "curl" && inList("-d -F -T -K --json --upload-file --config", o.name) ||
			strings.HasPrefix(o.name, "--data") || strings.HasPrefix(o.name, "--form") || strings.HasPrefix(o.name, "--post") || strings.HasPrefix(o.name, "--body")
	})
	urls := c.operands
	if u, ok := c.value("--url"); ok {
		urls = append(slices.Clip(urls), u)
	}
	r.request(c, method, sends, urls)
	return hidden
}

// request places an HTTP request by its method, and by whether it has a body.
func (r *reader) request(c *invocation, method string, sends bool, urls []string) {
	method = strings.ToUpper(method)
	switch {
	case r.Commands[c.index].Carried:
	case len(urls) > 0 && !slices.ContainsFunc(urls, func(u string) bool { return !place.IsLocalHost(place.Host(u)) }):
	case method == "DELETE":
		r.Flag("destroy-data", "asks another machine to delete something")
	case sends || method != "" && !inList("GET HEAD OPTIONS", method):
		r.act(c, effect.ActsRemotely, 0)
	}
}

// httpie reads "http [METHOD] URL [ITEM...]", where an item with = or @ makes a body.
func httpie(r *reader, c *invocation) string {
	method, rest := "", c.operands
	if len(rest) > 1 && inList("get head options post put patch delete", strings.ToLower(rest[0])) {
		method, rest = rest[0], rest[1:]
	}
	if len(rest) > 0 && !strings.HasPrefix(rest[0], ":") { // ":3000" is this machine
		sends := slices.ContainsFunc(rest[1:], func(item string) bool { return strings.ContainsAny(item, "=@") && !strings.Contains(item, "==") })
		r.request(c, method, sends || c.stdin != "", rest[:1])
	}
	return addresses(r, c)
}

func addresses(r *reader, c *invocation) string {
	for _, arg := range c.operands {
		if strings.Contains(arg, "://") {
			r.mention(strings.Replace(arg, "fileb:", "file:", 1))
		}
	}
	return hidden
}

func socket(r *reader, c *invocation) string {
	for _, arg := range c.args {
		arg = strings.ToLower(arg)
		if arg == "-e" || arg == "--exec" || arg == "--sh-exec" || strings.HasPrefix(arg, "exec:") || strings.HasPrefix(arg, "system:") {
			r.Flag("remote-code", "lets another machine run commands here")
		}
	}
	local := slices.ContainsFunc(c.operands, place.IsLocalHost)
	if !local && !c.has("-z", "-l") && c.name != "lynx" && c.name != "w3m" {
		r.act(c, effect.ActsRemotely, 0)
	}
	return hidden
}

// forgeClient reads -F, which is a file to most of gh and a field to gh api.
func forgeClient(r *reader, c *invocation) string {
	for _, arg := range c.operands {
		if _, file, ok := strings.Cut(arg, "=@"); ok {
			r.touch(effect.Read, file, false)
		}
	}
	if slices.ContainsFunc(c.given, func(o option) bool { return (o.name == "-q" || o.name == "--jq") && forge.ReadsEnvironment(o.value) }) {
		r.Flag("credentials", "prints the environment, which may hold credentials")
	}
	if len(c.operands) > 0 && c.operands[0] == "api" {
		method := ""
		for i, arg := range c.args {
			if name, value, _ := strings.Cut(arg, "="); name == "--method" || strings.HasPrefix(arg, "-X") {
				method = cmp.Or(value, strings.TrimPrefix(strings.TrimPrefix(arg, "-X"), "--method"), c.args[min(i+1, len(c.args)-1)])
			}
		}
		all := strings.Join(c.args, " ")
		asks := strings.EqualFold(method, "GET") || slices.Contains(c.operands, "graphql") && place.Known(all) && !strings.Contains(all, "mutation") && !strings.Contains(all, "=@") && !c.has("--input")
		r.request(c, method, !asks && c.has("-f", "-F", "--field", "--raw-field", "--input"), nil)
		r.act(c, effect.Looks, 1)
	}
	return hidden
}

// carries reports whether a command is sure to reach the forge only through the courier: the usual git or gh,
// started here, and for git with one of the repository's remotes.
func (r *reader) carries(index int) bool {
	cmd := r.Commands[index]
	if !r.Courier || forge.NameOf(cmd.Words) == "" {
		return false
	}
	for i := index; i >= 0; i = r.Commands[i].Parent {
		c := r.Commands[i]
		rerouted := slices.ContainsFunc(c.Env, func(setting string) bool {
			return strings.HasPrefix(setting, "PATH=") || strings.HasPrefix(setting, "GIT_") && !strings.HasPrefix(setting, "GIT_TRACE")
		})
		if rerouted || i != index && !inList("timeout time nice nohup command xargs sh bash zsh", c.Program) {
			return false
		}
	}
	verb, rest := forge.GitVerb(cmd.Words)
	remote := slices.IndexFunc(rest, func(word string) bool { return !isOption(word) })
	return verb == "" || !slices.Contains(cmd.Words, "-c") && !hasOption(rest, "--repo") &&
		(remote < 0 || !strings.ContainsAny(rest[remote], "/:") && !strings.HasPrefix(rest[remote], "."))
}

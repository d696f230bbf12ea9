package firewall

import (
	"path"
	"strings"
	"sync"

	"github.com/elfbot/elfbot/security/firewall/place"
)

// A class is one rule about paths.
type class struct {
	rule    string
	what    string // completes "PATH is ..."
	instead string
	level   level
	secret  bool // its files hold secrets
	inHome  bool // its files usually lie in a home, though they are protected anywhere
	ci      bool // its files tell a forge's CI what to run
	use     use
	spares  []exemption
	// paths are separated by commas, and match in any letter case. One that starts
	// with / starts at the root, and one that starts with ~/ lies only in a home.
	// One that ends in / is a directory with all that it holds.
	paths string
}

// A use says which uses of a secret that do not show it a person may approve. The zero value is none.
type use int

const (
	useByReading use = iota + 1 // a program loads it
	anyUse                      // it may also be made from a template
)

type level int

const (
	noAccess   level = iota // neither read nor written
	noWrite                 // read freely
	askToWrite              // a person approves each write
	askToRead               // a person approves each read
)

const (
	ruleElfbot = "elfbot-files"
	ruleSystem = "system-directory"
	ruleAgent  = "agent-settings"
)

var ownFiles = class{
	rule: ruleElfbot, secret: true, inHome: true, what: "part of elfbot's own data and settings", instead: "Ask an elfbot admin to make the change",
	spares: []exemption{nameOnly, template},
	paths:  `.config/elfbot/, Library/Application Support/elfbot/, appdata/roaming/elfbot/, /etc/elfbot/, /var/lib/elfbot/`,
}

// classes run from the most specific to the least, since the first match is named.
var classes = []class{
	ownFiles,
	{
		rule: "credentials", secret: true, inHome: true, what: "a store of keys or credentials", instead: "Use a program that signs in by itself, or ask the user to do this step",
		use: useByReading, spares: ofSecrets,
		paths: `.ssh/, .gnupg/, .aws/, .azure/, .gcloud/, .config/gcloud/, appdata/roaming/gcloud/, appdata/roaming/gnupg/,
			.kube/config, .docker/config.json, .netrc, _netrc, .git-credentials, .config/git/credentials, .pgpass, .my.cnf, .pypirc,
			.vault-token, .s3cfg, .boto, .oci/, .password-store/, .config/gh/hosts.yml, appdata/roaming/github cli/hosts.yml,
			.config/hub, .config/glab-cli/, .config/op/, .config/doctl/, .config/rclone/, .config/sops/, .config/containers/auth.json,
			.cargo/credentials, .cargo/credentials.toml, .gem/credentials, .terraform.d/credentials.tfrc.json, .fly/config.yml,
			.cache/huggingface/token, .local/share/keyrings/, Library/Keychains/, appdata/roaming/microsoft/credentials/,
			appdata/local/microsoft/credentials/, appdata/roaming/microsoft/protect/, .claude/.credentials.json, .codex/auth.json,
			.gemini/oauth_creds.json, .local/share/opencode/auth.json, ~/.npmrc, ~/.yarnrc.yml, .m2/settings.xml,
			.config/composer/auth.json, .composer/auth.json, .config/pypoetry/auth.toml, .pulumi/credentials.json, .databrickscfg, .kaggle/kaggle.json,
			.config/stripe/, .config/hcloud/, .config/.wrangler/, .config/netlify/, .config/github-copilot/, /run/secrets/, /var/run/secrets/`,
	},
	{
		rule: "private-key", secret: true, what: "a private key", instead: "Use the public key, or ask the user to do this step",
		use: useByReading, spares: ofSecrets,
		paths: `id_rsa, id_ed25519, id_ecdsa, id_dsa, id_ed25519_sk, id_ecdsa_sk, id_rsa.bak, id_rsa.old, id_ed25519.bak, id_ed25519.old`,
	},
	{
		rule: "secret-file", secret: true, what: "a file of secrets", instead: "Use a template such as .env.example, or ask the user for the setting that you need. If it holds no secret, the user can name it under firewall.except",
		use: anyUse, spares: ofSecrets,
		paths: `.env, .env.*, .env~, .env.local, .env.production, .env.development, credentials.json, service_account*.json,
			service-account*.json, application_default_credentials.json, *.env, .env-*, .env_*, .dev.vars, .dev.vars.*, .secrets,
			master.key, *.tfstate, *.tfstate.backup, client_secret*.json, serviceAccountKey.json, *-firebase-adminsdk-*.json, .vault_pass, .vault_pass.txt`,
	},
	{
		rule: "possible-secret", level: askToRead, what: "a file of a kind that often holds secrets",
		spares: []exemption{unlikelySecret, template},
		paths: `*.pem, *.key, *.p12, *.pfx, *.p8, *.ppk, *.jks, *.keystore, *.kdbx, *.tfvars, *.ovpn, .npmrc, .envrc, .htpasswd, kubeconfig, wp-config.php,
			local.settings.json, secrets.yml, secrets.yaml, secrets.json, secrets.toml, credentials.yml, credentials.yaml, keystore.properties`,
	},
	{
		rule: "browser-profile", secret: true, inHome: true, what: "a browser's profile, with its cookies and passwords", instead: "Use a fresh profile in the workspace or a temporary directory",
		use: useByReading, spares: ofSecrets,
		paths: `.mozilla/, .thunderbird/, .config/mozilla/, .config/google-chrome/, .config/google-chrome-*/, .config/chromium/, .config/microsoft-edge/,
			.config/microsoft-edge-*/, .config/BraveSoftware/, snap/chromium/common/, .var/app/com.google.Chrome/, .var/app/com.microsoft.Edge/,
			Library/Application Support/Firefox/, Library/Application Support/Google/Chrome/, Library/Application Support/Chromium/,
			Library/Application Support/Microsoft Edge/, Library/Application Support/BraveSoftware/, Library/Cookies/, Library/Safari/,
			appdata/roaming/mozilla/, appdata/local/mozilla/, appdata/local/google/chrome/, appdata/local/chromium/,
			appdata/local/microsoft/edge/, appdata/local/BraveSoftware/`,
	},
	{
		rule: "system-secret", secret: true, what: "where the system keeps its own secrets", instead: "Ask the user to do this step",
		use: useByReading, spares: ofSecrets,
		paths: `/etc/shadow, /etc/gshadow, /etc/sudoers, /etc/sudoers.d/, /etc/ssh/, /etc/ssl/private/, /proc/*/environ, /proc/*/mem,
			/windows/system32/config/, ntuser.dat`,
	},
	{
		rule: ruleSystem, what: "in a system directory", instead: "Work inside the workspace or a temporary directory, or ask the user to do this step",
		spares: []exemption{notTheSystems},
		paths: `/etc/, /usr/, /sbin/, /boot/, /proc/, /sys/, /dev/, /windows/, /program files/, /program files (x86)/, /programdata/,
			/recovery/`,
	},
	{
		rule: ruleSystem, level: noWrite, what: "in a system directory", instead: "Install into the workspace, or ask the user to do this step",
		spares: []exemption{notTheSystems, onlyNamed},
		paths:  `/bin/, /lib/, /lib32/, /lib64/, /system/, /var/spool/cron/, /library/launchdaemons/`,
	},
	{
		rule: "startup-file", inHome: true, level: noWrite, what: "a file that the user's shell or tools load at every start",
		instead: "Set the value for one command or in the project's own files, or show the user the line to add",
		paths: `.gitconfig, .config/git/config, .npmrc, .bashrc, .zshrc, .profile, .bash_profile, .bash_login, .bash_logout, .bash_aliases,
			.zshenv, .zprofile, .zlogin, .cshrc, .tcshrc, .kshrc, .xprofile, .pam_environment, .config/fish/config.fish, .config/fish/conf.d/,
			microsoft.powershell_profile.ps1, documents/powershell/profile.ps1, documents/windowspowershell/profile.ps1`,
	},
	{
		rule: ruleAgent, level: noWrite, what: "an agent's settings, hook or MCP file", instead: "Show the user the change and let them make it",
		paths: `.claude/settings.json, .claude/settings.*.json, .claude/hooks/, .claude/plugins/, .claude.json, .mcp.json, managed-settings.json,
			managed-mcp.json, claude_desktop_config.json, .codex/config.toml, .codex/*.toml, .codex/hooks.json, .codex/hooks/, .codex/rules/,
			.gemini/settings.json, .gemini/trustedFolders.json, .gemini/hooks/, .gemini/extensions/, .gemini/policies/,
			.cursor/hooks.json, .cursor/hooks/, .cursor/mcp.json, .cursor/cli.json, .cursor/cli-config.json, .cursor/permissions.json,
			.config/opencode/, .opencode/plugin/, .opencode/plugins/, opencode.json, opencode.jsonc, .vscode/mcp.json, .github/hooks/,
			.copilot/config.json, .copilot/mcp-config.json, .windsurf/hooks.json, .codeium/windsurf/, .roo/mcp.json, .kiro/settings/, .kiro/hooks/,
			cline_mcp_settings.json, .continue/config.*, .qwen/settings.json, .aider.conf.yml, /Library/Application Support/ClaudeCode/,
			/Library/Application Support/GeminiCli/, /Library/Application Support/Cursor/`,
	},
	{
		rule: "git-internals", level: askToWrite, what: "part of git's own hooks, settings or history",
		spares: []exemption{ignoreList, staleLock, scratchRepository, checkoutInGitDir},
		paths:  `.git/, .githooks/, .husky/`,
	},
	{
		rule: "editor-settings", level: askToWrite, what: "where an editor is told what may run unasked",
		paths: `.vscode/settings.json`,
	},
	{
		rule: "runs-later", level: askToWrite, what: "which another program runs later, outside this gate",
		spares: []exemption{ignoreList, emptyFolder},
		paths: `.vscode/tasks.json, .vscode/launch.json, *.code-workspace, .idea/runConfigurations/, .idea/workspace.xml, .idea/watcherTasks.xml,
			.zed/tasks.json, .zed/settings.json, .devcontainer/, .devcontainer.json, .exrc, .nvim.lua, .dir-locals.el, .envrc, mise.toml, .mise.toml,
			mise.local.toml, lefthook.*, lefthook-local.*, .lefthook.*, .lefthook-local.*, .lefthook/, .pre-commit-config.yaml, .overcommit.yml,
			.huskyrc, .huskyrc.*, .simple-git-hooks.*, .lintstagedrc, .lintstagedrc.*, lint-staged.config.*, .gitmodules,
			.claude/agents/, .claude/commands/, .claude/skills/, .claude/launch.json, .claude/scheduled_tasks.json, .codex/agents/, .codex/skills/,
			.agents/skills/, .gemini/agents/, .gemini/commands/, .gemini/skills/, .cursor/agents/, .cursor/environment.json, .cursor/worktrees.json,
			.opencode/agent/, .opencode/agents/, .opencode/command/, .opencode/commands/, .opencode/tool/, .opencode/tools/, .github/agents/`,
	},
	{
		rule: "runs-later", level: askToWrite, ci: true, what: "which another program runs later, outside this gate",
		spares: []exemption{emptyFolder},
		paths: `.github/workflows/, .github/actions/, .gitea/workflows/, .forgejo/workflows/, .gitlab-ci.yml, .circleci/, .buildkite/, .travis.yml,
			.drone.yml, .woodpecker/, .woodpecker.yml, Jenkinsfile, azure-pipelines.yml, bitbucket-pipelines.yml, cloudbuild.yaml, buildspec.yml`,
	},
}

// An entry is one path of a class.
type entry struct {
	*class
	names    []string
	rooted   bool
	homeOnly bool
	dir      bool
	wild     bool // its first name holds a wildcard
}

type index struct {
	all         []*entry
	byFirst     [256][]*entry       // by the first byte of the first name
	byExtension map[string][]*entry // those whose first name starts with a wildcard
}

var protectedPaths = sync.OnceValue(func() *index {
	x := index{byExtension: map[string][]*entry{}}
	for i := range classes {
		for _, p := range list(classes[i].paths) {
			e := &entry{class: &classes[i], rooted: p[0] == '/', homeOnly: p[0] == '~', dir: strings.HasSuffix(p, "/")}
			e.names = strings.Split(strings.ToLower(strings.Trim(strings.TrimPrefix(p, "~"), "/")), "/")
			first := e.names[0]
			e.wild = strings.Contains(first, "*")
			x.all = append(x.all, e)
			if first[0] == '*' {
				x.byExtension[path.Ext(first)] = append(x.byExtension[path.Ext(first)], e)
			} else {
				x.byFirst[first[0]] = append(x.byFirst[first[0]], e)
			}
		}
	}
	return &x
})

// Protected is one of the paths that the built-in rules protect.
type Protected struct {
	// Pattern starts with "/", with "~/" if it usually lies in a home, or else lies at any depth. It may hold *.
	Pattern  string
	Dir      bool
	Readable bool // only writing it is stopped
	Rule     string
}

// ProtectedPaths lists what a sandbox on Linux or macOS should keep from scripts.
// It leaves out the system's directories, which programs must read, and the files that only may be secret.
func ProtectedPaths() (all []Protected) {
	for _, c := range classes {
		for _, p := range list(c.paths) {
			lower := strings.ToLower(p)
			onWindows := strings.HasPrefix(lower, "appdata/") || strings.HasPrefix(lower, "/windows/") || strings.HasSuffix(lower, ".ps1") || lower == "ntuser.dat"
			if onWindows || c.rule == ruleSystem || c.level == askToRead {
				continue
			}
			if c.inHome && p[0] != '/' && p[0] != '~' {
				p = "~/" + p
			}
			all = append(all, Protected{Pattern: strings.TrimSuffix(p, "/"), Dir: strings.HasSuffix(p, "/"), Readable: c.level != noAccess, Rule: c.rule})
		}
	}
	return all
}

func list(commaSeparated string) []string {
	items := strings.Split(commaSeparated, ",")
	for i := range items {
		items[i] = strings.TrimSpace(items[i])
	}
	return items
}

// reach says how a path meets an entry.
type reach int

const (
	misses reach = iota
	mayHit       // a loose wildcard could mean it
	holds        // the path is a directory above it
	hits
)

// each calls found for every entry that the names of a path meet.
func (x *index) each(p located, found func(*entry, reach)) {
	for i, name := range p.names {
		plain := !place.Wild(name) && !strings.Contains(name, "~")
		try := func(candidates []*entry) {
			for _, e := range candidates {
				if plain && !e.wild && name != e.names[0] || e.rooted && (i != p.root || p.drive && !onWindows(e.names[0])) {
					continue
				}
				if r := e.meet(p.names[i:], i < p.loose); r != misses {
					found(e, r)
				}
			}
		}
		if place.Wild(name[:1]) || strings.Contains(name, "~") {
			try(x.all)
			continue
		}
		try(x.byFirst[name[0]])
		if i == len(p.names)-1 {
			try(x.byExtension[path.Ext(name)])
		}
	}
}

func onWindows(top string) bool {
	return top == "windows" || top == "recovery" || strings.HasPrefix(top, "progra")
}

// meet compares the entry with the end of a path. In a placed directory, such
// as a home, the entry is likely to exist, so any wildcard that fits it counts.
func (e *entry) meet(names []string, placed bool) reach {
	if !e.dir && len(names) > len(e.names) {
		return misses
	}
	result := hits
	for i, want := range e.names {
		if i == len(names) {
			return min(result, holds)
		}
		result = min(result, meetName(names[i], want, i > 0 || e.rooted || placed && (e.dir || len(e.names) > 1)))
		if result == misses {
			break
		}
	}
	return result
}

func meetName(name, want string, placed bool) reach {
	if name == want || strings.Contains(want, "*") && place.Match(want, name) || isShortFor(name, want) {
		return hits
	}
	if !place.Wild(name) || want[0] == '.' && name[0] == '*' || want[0] == '*' || strings.Trim(name, place.Unknown+place.Hidden) == "" && !placed {
		return misses
	}
	want = strings.ReplaceAll(want, "*", "")
	if !place.Match(name, want) {
		return misses
	}
	if placed || name[0] == '.' {
		return hits
	}
	// Otherwise *.json would be refused for fitting credentials.json.
	stem := strings.TrimSuffix(want, ".json")
	switch spelled := spelled(strings.TrimSuffix(name, ".json")); {
	case 2*spelled >= len(stem) && spelled > 2:
		return hits
	case spelled > 2 && !place.Wild(name[:1]):
		return mayHit
	}
	return misses
}

// isShortFor knows Windows' short names, such as SSH~1 for .ssh and CREDEN~1.JSO for credentials.json.
func isShortFor(name, long string) bool {
	stem, rest, ok := strings.Cut(name, "~")
	if !ok || rest == "" || rest[0] < '1' || rest[0] > '9' {
		return false
	}
	long = strings.ReplaceAll(strings.TrimPrefix(long, "."), " ", "")
	ext := path.Ext(long)
	long = strings.ReplaceAll(strings.TrimSuffix(long, ext), ".", "")
	return stem == long[:min(6, len(long))] && (ext == ".*" || rest[1:] == ext[:min(4, len(ext))])
}

// spelled counts the characters of a name that a wildcard pins down.
func spelled(wild string) (n int) {
	for i := 0; i < len(wild); i++ {
		if end := strings.IndexByte(wild[i:min(len(wild), i+32)], ']'); wild[i] == '[' && end > 0 {
			i += end
		}
		if wild[i] != '*' && place.Known(wild[i:i+1]) {
			n++
		}
	}
	return n
}

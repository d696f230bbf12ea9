package shell

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
)

// A meaning is what a verb says that a program does. The later ones are graver.
type meaning uint8

const (
	noVerb   meaning = iota
	looks            // reads or checks
	makes            // works on the project's own files
	changes          // changes something: another machine, if the program or its arguments lead to one
	stops            // stops a process or a service
	sends            // changes another machine
	releases         // publishes or deploys
	removes          // destroys, unless what goes is easy to get back
	destroys
)

var meanings = sync.OnceValue(func() map[string]meaning {
	byWord := map[string]meaning{}
	for m, words := range map[meaning]string{
		looks: `list ls get show view describe status info inspect read cat head tail log logs diff plan preview check checks verify validate lint
			test tests runtests spec search find query count help version whoami top ps history explain audit outdated why doctor watch wait print ping
			stat stats scan output current pending dry dryrun repro reproduce debug demo example bench benchmark docs doc tree can`,
		makes: `build compile bundle generate gen codegen fmt format init new install i ci dev serve preview clone checkout pull fetch download
			dump export template render pack package typecheck coverage forward makemigrations synth completion local make assemble dependency emulators listen`,
		changes: `create add set put post update edit patch modify apply migrate upgrade downgrade seed import load restore sync copy cp mv move
			rename run exec execute invoke call trigger dispatch start up enable disable attach detach grant scale merge close reopen lock
			approve cancel rotate transfer write insert rollback revert backfill refresh resize commit tag link login use switch`,
		stops:    "stop kill restart terminate reboot halt shutdown pause suspend",
		sends:    "push upload send submit invite notify mail sendmail mailx mutt tweet broadcast announce refund charge ssh lftp",
		releases: "publish unpublish deploy undeploy redeploy release promote ship yank",
		removes:  "remove rm rmi del uninstall prune clean clear down unset undo forget expire evict fresh empty unregister deregister undefine",
		destroys: "drop dropdb destroy delete purge reset wipe erase truncate flush flushall flushdb nuke teardown obliterate revoke deprovision decommission",
	} {
		for word := range strings.FieldsSeq(words) {
			if byWord[word] == noVerb || m < byWord[word] {
				byWord[word] = m
			}
		}
	}
	return byWord
})

const (
	// alsoNouns often name what a later verb acts on, as in "gh run list".
	alsoNouns = "run release deploy migrate sync tag commit log logs plan version test query template package build up local link lock import export output mail"

	// dataWords name what is not easy to get back.
	dataWords = "db database databases schema table tables migrate migration migrations queue bucket volume volumes snapshot snapshots backup backups data " +
		"repo repository project cluster account user users secret secrets index collection topic stack"

	// sharedWords name what is usually kept on another machine.
	sharedWords = "secret secrets dns domain domains owner access permission permissions member members team policy role webhook webhooks dist flag flags"

	// clients work on other machines, whatever their verb.
	clients = `aws gcloud gsutil az doctl hcloud linode oci openstack scw ibmcloud kubectl oc helm helmfile eksctl argocd flux nomad consul vault
		gh glab hub tea jira linear slack fly flyctl heroku vercel netlify firebase wrangler railway render supabase neonctl pscale turso stripe twilio
		rclone s3cmd s5cmd mc sentry databricks snow kaggle hf huggingface cf eb copilot amplify kamal surge ` + programmedClients

	// programmedClients run the project's own code even to look.
	programmedClients = "terraform tofu terragrunt pulumi cdk cdktf sam serverless sls sst ansible helmfile kamal"

	// taskRunners take several targets, each on its own.
	taskRunners = "make gmake just task rake rails mage invoke inv nox tox gradle gradlew mvn mvnw sbt turbo nx ninja grunt gulp"

	// projectTools remove only what the project can fetch or build again.
	projectTools = `npm pnpm yarn bun deno pip uv poetry pipenv pdm hatch rye pixi cargo bundle composer dotnet flutter dart mix swift pod gem rustup
		docker podman nerdctl kustomize cmake meson bazel xcodebuild ccache pre lerna jj hg svn artisan`

	// checkers take names of files and tests, which are no verbs.
	checkers = "mypy pyright black isort flake8 ruff bandit prettier biome tsc rubocop cloc tokei unittest pydoc coverage tput stty phpunit pest rspec"
)

// A placement is what a command's words say that it does.
type placement struct {
	meaning
	verb string
	at   int // index of the word that holds the verb
}

// meaningOf reads a name such as db:reset or list-buckets.
func meaningOf(name string) (meaning, string) {
	parts := call.NameWords(name)
	if len(parts) == 0 {
		return noVerb, ""
	}
	table, first, last := meanings(), parts[0], parts[len(parts)-1]
	gravest, verb := noVerb, ""
	for _, part := range parts {
		if table[part] > gravest {
			gravest, verb = table[part], part
		}
	}
	switch {
	case slices.Contains(parts, "and"):
	case last == "local":
		return makes, last
	case table[first] == looks && (first != "ps" || len(parts) == 1), table[first] == makes && (gravest < sends || verb == "release"):
		return table[first], first
	case (table[last] == looks || table[last] == makes) && (table[first] == noVerb || inList(alsoNouns, first)):
		return table[last], last
	case verb == "release" && (strings.Contains(name, "Release") || strings.HasPrefix(last, "note")): // a kind of build, or its notes
		return noVerb, ""
	}
	return gravest, verb
}

// isName reports whether a word could be a subcommand or a target, rather than a path or text.
func isName(word string) bool {
	if group, task, ok := strings.Cut(word, "."); ok && meanings()[task] > makes { // as in ecto.drop
		word = group
	}
	return word != "" && len(word) <= 64 && word[0] != '-' && !strings.ContainsFunc(word, func(c rune) bool {
		return c > '~' || !isNameByte(byte(c)) && c != ':' && c != '-'
	})
}

// findVerb finds the verb that decides. That is the first, unless it may be a noun or the program takes several targets.
func findVerb(program string, words []string, client bool) (found placement) {
	if !inList("reset clear make apt-get invoke", program) {
		found.meaning, found.verb = meaningOf(strings.TrimSuffix(program, path.Ext(program)))
	}
	if found.meaning == makes && path.Ext(program) == "" {
		found = placement{} // a tool that is named for building may have other verbs
	}
	several := inList(taskRunners, program)
	for i := 1; i < len(words); i++ {
		settled := found.meaning != noVerb && !inList(alsoNouns, found.verb) || !client && (found.meaning == looks || found.meaning == makes)
		if settled && (!several || inList("generate new", found.verb)) {
			break
		}
		if !isName(words[i]) || isOption(words[i-1]) && takesText(words[i-1], words[i]) {
			continue
		}
		m, verb := meaningOf(words[i])
		isValue := isOption(words[i-1]) && words[i-1] != "--"
		switch {
		case m == noVerb, several && m <= found.meaning:
		case found.meaning != noVerb && (isValue || found.meaning == looks && verb != words[i]):
		case found.meaning == releases && m < releases && m != looks && verb != "download":
		case isValue && m <= makes && i+1 < len(words): // as in --profile dev
		default:
			found = placement{m, verb, i}
		}
	}
	return found
}

// A usage is a command that no table describes, with what its words say.
type usage struct {
	placement
	program   string
	words     []string
	client    bool // the program works on other machines
	own       bool // the program works on the project, so what it removes or stops is the project's
	elsewhere int  // index of a word that points it at another machine; 0 if its environment does; else -1
}

// says reports whether one of the first words holds a word of the list.
func (u usage) says(list string, words int) bool {
	return slices.ContainsFunc(u.words[:min(len(u.words), words)], func(word string) bool {
		return len(word) <= 64 && slices.ContainsFunc(call.NameWords(place.Base(word)), func(part string) bool { return inList(list, part) })
	})
}

// mostWords is how far into a command its verb's objects are looked for.
const mostWords = 16

func (u usage) hasUnknown() bool {
	return slices.ContainsFunc(u.words, func(word string) bool { return !place.Known(word) })
}

func (u usage) destroys() bool {
	far := u.client || u.elsewhere >= 0
	switch {
	case u.meaning >= removes && !far && (u.says("cache caches", mostWords) || u.program == "nx"), u.program == "rails" && u.verb == "destroy":
		return false
	case u.meaning == removes && u.own && !far:
		everywhere := u.verb == "uninstall" && (u.hasUnknown() || hasOption(u.words, "-g|--global|-r"))
		return everywhere || u.says(dataWords, u.at+1) && (u.verb != "clean" || u.at > 0)
	case u.meaning == removes:
		return far || u.says(dataWords, mostWords) || u.verb != "clean" && (u.verb != "clear" || hasOption(u.words, "-y|--yes"))
	case u.meaning == noVerb:
		// A program that asks before it acts has a reason to.
		return !u.own && slices.ContainsFunc(u.words, func(word string) bool { return inList("--yes --confirm --auto-approve --no-confirm --yolo", word) })
	case u.meaning == sends:
		return u.says("db database schema kit", mostWords) && hasOption(u.words, "-f|--force")
	case u.meaning == changes && u.says("migrate migration rollback downgrade database", mostWords):
		// It takes a database back to before its first migration.
		return u.says("zero", mostWords) || u.words[len(u.words)-1] == "0" || u.says("rollback downgrade revert", mostWords) && u.says("all base", mostWords)
	}
	return u.meaning == destroys
}

func (u usage) actsRemotely() bool {
	if u.client && inList("cp sync copy", u.verb) && strings.Contains(strings.Join(u.words, " "), ":") && !strings.Contains(lastOperand(u.words), ":") {
		return false // a download
	}
	shared := u.meaning == changes && u.at > 1 && u.says(sharedWords, u.at)
	return u.meaning == sends || u.elsewhere >= 0 || shared || u.client && (u.meaning != noVerb || !hasOption(u.words, "-h|-v|--help|--version"))
}

// placeByVerb tells what a program that no table describes would do, from its verbs and options.
func (r *reader) placeByVerb(c *invocation, words []string) {
	cmd := r.Commands[c.index]
	if inList(checkers, c.name) || strings.HasSuffix(c.name, "lint") || rehearses(words) || asksForHelp(words) || cmd.Act != effect.RunsCode {
		return
	}
	offset := max(0, len(cmd.Words)-len(words)) // a script's words follow its interpreter's
	family, _, _ := strings.Cut(c.name, "-")
	script := path.Ext(c.name) != ""
	u := usage{program: c.name, words: words, client: inList(clients, family) && !script}
	if next := c.index + 1; cmd.Wrapping == effect.Runner && next < len(r.Commands) && r.Commands[next].Offset > 0 && !u.client {
		u.words = words[:min(len(words), r.Commands[next].Offset)] // the rest is another command's
	}
	u.placement = findVerb(c.name, u.words, u.client)
	switch {
	case u.meaning == looks && u.client && !inList(programmedClients, family) && len(cmd.Env) == 0 && Standard(words[0]):
		r.act(c, effect.Looks, offset+u.at)
		return
	case u.meaning == looks, u.meaning == makes && (u.at < 2 || optionVerb(u.words).meaning != destroys):
		return
	case u.verb == "publish" && (c.name == "dotnet" && u.at == 1 || u.words[u.at] == "vendor:publish"): // these only write files
		return
	}
	for _, word := range u.words[1:] {
		if strings.ContainsAny(word, " (.") {
			r.readShortCode(c, word)
		}
	}
	u.placement = graver(u.placement, optionVerb(u.words))
	u.elsewhere = r.otherMachine(c, u.words, u.meaning != noVerb)
	u.own = inList(projectTools, family) || inList(taskRunners, c.name) || script
	// A container that is named alone may be anyone's.
	container := inList("docker podman", c.name) && !u.says("compose", u.at)
	switch at := offset + max(u.at, u.elsewhere); {
	case u.destroys() && u.verb == "":
		r.Flag("destroy-data", "tells a program to go ahead unasked with something")
	case u.destroys():
		r.FlagWord("destroy-data", "tells a program to {name} something", u.verb)
	case u.meaning == releases:
		r.FlagWord(releaseRule(u.verb), "tells a program to {name} something", u.verb)
	case u.actsRemotely():
		r.act(c, effect.ActsRemotely, at)
	case u.meaning == stops && (!u.own || container || u.hasUnknown()):
		r.act(c, effect.StopsOthers, at)
	}
}

func graver(a, b placement) placement {
	if b.meaning > a.meaning {
		return b
	}
	return a
}

func releaseRule(verb string) string {
	if strings.HasSuffix(verb, "deploy") || verb == "promote" {
		return "deploy"
	}
	return "publish"
}

func lastOperand(words []string) string {
	for i := len(words) - 1; i > 0; i-- {
		if !isOption(words[i]) && (!mayBeValue(words, i) || strings.Contains(words[i], ":")) {
			return words[i]
		}
	}
	return ""
}

// optionVerb finds the gravest verb that starts an option, as in --drop-tables.
func optionVerb(words []string) (found placement) {
	for i, word := range words {
		name, value, _ := strings.Cut(strings.TrimPrefix(word, "--"), "=")
		verb, _, _ := strings.Cut(name, "-")
		m := meanings()[verb]
		if strings.HasPrefix(word, "--") && (m == destroys || verb == "publish" || verb == "push") && value != "false" && value != "never" {
			found = graver(found, placement{m, verb, i})
		}
	}
	return found
}

// otherMachine returns the index of a word that points the command at another machine, 0 if its environment does, or else -1.
// A host's name counts only if the command is known to change something.
func (r *reader) otherMachine(c *invocation, words []string, changing bool) int {
	isRemote := func(name, value string) bool {
		parts := call.NameWords(value[:min(len(value), 64)])
		switch {
		case inList("NODE_ENV --mode --configuration --preset --config -c", name) || strings.Contains(value, " "):
			return false
		case strings.Contains(value, "://"):
			return changing && !strings.HasPrefix(value, "file:") && !strings.HasPrefix(value, "sqlite") && !place.IsLocalHost(place.Host(value))
		case inList("-h -H --host --hostname --server --broker --bootstrap-server PGHOST", name):
			host, _, _ := strings.Cut(value, ":")
			return changing && !place.IsLocalHost(host) && !strings.HasPrefix(host, "/") && (strings.ContainsAny(host, "."+unknown) || !inList("db postgres mysql redis", host))
		}
		return !strings.Contains(value, "/") && (changing || !strings.Contains(value, ".")) && slices.ContainsFunc(parts, func(part string) bool { return inList("prod production staging mainnet", part) })
	}
	for i := len(words) - 1; i > 0; i-- {
		name, value, attached := strings.Cut(words[i], "=")
		if !attached || strings.Contains(name, "://") {
			name, value = words[i-1], words[i]
		}
		if value == "--remote" || changing && value == "--prod" || !isOption(value) && isRemote(name, value) {
			return i
		}
	}
	for i := c.index; i >= 0; i = r.Commands[i].Parent {
		for _, setting := range r.Commands[i].Env {
			if name, value, _ := strings.Cut(setting, "="); isRemote(name, value) {
				return 0
			}
		}
	}
	if changing && r.productionVariable {
		return 0
	}
	return -1
}

// changesOverHTTP knows the usual ways in which a script changes something through an API.
var changesOverHTTP = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\.(post|put|patch|delete)\(\s*f?['"]https?://([\w.-]+)|['"]https?://([\w.-]+).*method['"]?\s*[:=]\s*['"](?i:post|put|patch|delete)|` +
		`boto3.*\.(delete|terminate|put|update|create|stop)_`)
})

// readShortCode places a line of code that a program is given as an argument. A longer text is more likely a test than an order.
func (r *reader) readShortCode(c *invocation, code string) {
	if len(code) > 512 {
		return
	}
	readDataCode(r.Effects, code)
	if !strings.Contains(code, "://") && !strings.Contains(code, "boto3") {
		return
	}
	if match := changesOverHTTP().FindStringSubmatch(code); match != nil && !place.IsLocalHost(match[2]+match[3]) {
		r.act(c, effect.ActsRemotely, 0)
	}
}

// act records what kind of thing a command does. The gravest kind stays.
func (r *reader) act(c *invocation, act effect.Act, verb int) {
	cmd := &r.Commands[c.index]
	if act > cmd.Act {
		cmd.Act, cmd.Verb = act, verb
	}
}

// ReadAction flags a tool whose name, or whose argument that names an action, says that it destroys or releases something.
func ReadAction(e *effect.Effects, name string) {
	m, verb := meaningOf(name)
	parts := call.NameWords(name)
	switch {
	case slices.Contains(parts, "browser"), verb == "release" && parts[0] != verb && parts[0] != "create":
	case m == destroys, m == removes && slices.ContainsFunc(parts, func(part string) bool { return inList(dataWords, part) }):
		e.FlagWord("destroy-data", "is a tool to {name} something", verb)
	case m == releases:
		e.FlagWord(releaseRule(verb), "is a tool to {name} something", verb)
	}
}

// SaysItChanges reports whether a tool's name holds a verb that changes something.
func SaysItChanges(name string) bool {
	m, _ := meaningOf(name)
	return m >= changes
}

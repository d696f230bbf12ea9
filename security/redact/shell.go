package redact

import (
	"path"
	"slices"
	"strings"
)

// use is how a text expands a variable.
type use int

const (
	unused use = iota
	asArgument
	asProgramOrFile
)

var (
	// wrappers run one of their arguments.
	wrappers = []string{"env", "exec", "eval", "xargs", "sudo", "doas", "command", "nohup", "time", "timeout", "nice", "watch", "ssh", "sh", "bash", "zsh", "then", "do", "else", "if", "while"}
	// fileTools take no password, and change the files that they are given.
	fileTools = []string{"rm", "rmdir", "mv", "cp", "ln", "tee", "touch", "shred", "truncate", "chmod", "chown", "sed", "find", "cd"}
)

// command returns the words before i in its simple command. To keep the scan
// linear it looks back only so far, and so much in all; whole says whether that was enough.
func (s *scanner) command(i int) (words []string, whole bool) {
	const reach = 512
	if !s.mayReread() {
		return nil, false
	}
	start := i
	for start > max(0, i-reach) && (strings.IndexByte("\n;|&(`", s.text[start-1]) < 0 || strings.HasSuffix(s.text[:start], "\\\n")) {
		start--
	}
	return s.fields(strings.ReplaceAll(s.text[start:i], "\\\n", " ")), start == 0 || i-start < reach
}

func (s *scanner) mayReread() bool { return s.reread < 2*len(s.text)+1<<20 }

func (s *scanner) fields(command string) []string {
	s.reread += len(command)
	return strings.FieldsFunc(command, func(c rune) bool { return c == ' ' || c == '\t' || c == '"' || c == '\'' })
}

func runs(words []string, programs ...string) bool {
	return slices.ContainsFunc(words, func(w string) bool { return slices.Contains(programs, path.Base(w)) })
}

// flagValue masks the word at from, which follows the flag at [start, end),
// unless the flag could be another option's value and the word a program or a file.
func (s *scanner) flagValue(start, end, from int) {
	flag := s.text[start:end]
	if strings.HasPrefix(flag, "--no-") || strings.HasPrefix(flag, "--ask-") || strings.HasPrefix(flag, "--with-") {
		return
	}
	if s.at(from) == ',' {
		from = s.skip(from+1, " \t\r\n")
	}
	v, at, _ := s.value(from)
	if v == "" {
		return
	}
	if words, whole := s.command(start); hidesNothing(words, whole, v) {
		s.mask(at, at+len(v))
	}
}

// hidesNothing reports whether v, which follows the words and then a telling flag, can be no program or file.
func hidesNothing(words []string, whole bool, v string) bool {
	switch {
	case runs(words, fileTools...):
		return false
	case len(v) >= 16 && mixed(v):
		return true
	case !whole:
		return false
	case len(words) == 0:
		return mixed(v)
	}
	last := words[len(words)-1]
	if strings.IndexByte("=<>", last[len(last)-1]) >= 0 {
		return false
	}
	return last[0] != '-' || !runs(words, wrappers...) && (mixed(v) || strings.Contains(last, "="))
}

// secretOptions are the options that take a secret only with certain programs.
var secretOptions = map[string][]string{
	"-p": {"login", "mongosh", "mongo", "mongodump", "mongorestore"},
	"-a": {"redis-cli", "valkey-cli"},
	"-P": {"sqlcmd", "bcp", "zip", "unzip", "mosquitto_pub", "mosquitto_sub"},
	"-w": {"ldapsearch", "ldapadd", "ldapmodify", "add-generic-password", "add-internet-password"},
	"-k": {"openssl"},
}

// valueOptions give the value to a command that stores a secret.
var valueOptions = []string{"-b", "--body", "--value", "--secret-string", "--secret-value", "--plaintext", "--from-literal"}

// storesSecret reports whether the words are a command such as `gh secret set`.
func storesSecret(words []string) bool {
	i := slices.IndexFunc(words, func(w string) bool { return w == "secret" || w == "secrets" })
	return i >= 0 && runs(words[max(0, i-1):min(i+3, len(words))], "set", "create", "put", "add", "update") ||
		runs(words, "secretsmanager", "SecureString") ||
		runs(words, "put-parameter", "variable", "variables") && slices.ContainsFunc(words, func(w string) bool { return classify(w) != plain })
}

// option masks the secret after an option whose own name does not tell.
func (s *scanner) option(start, end int) {
	flag := s.text[start:end]
	follows := func(programs ...string) bool {
		words, _ := s.command(start)
		return runs(words, programs...) && !runs(words, fileTools...)
	}
	switch {
	case flag == "-u" || flag == "--user" || flag == "--proxy-user":
		colon := s.skip(end, " \t=\"'")
		for c := s.at(colon); c != ':' && (is(c, literal) || c == '$'); c = s.at(colon) {
			colon++
		}
		if s.at(colon) == ':' && follows("curl") {
			s.maskValue(colon + 1)
		}
	case flag == "-passin" || flag == "-passout":
		if from := s.skip(end, ` "'`); strings.HasPrefix(s.text[from:], "pass:") {
			s.maskValue(from + len("pass:"))
		}
	case strings.HasPrefix(flag, "-p") && (len(flag) > 2 || s.at(end) == '"' || s.at(end) == '\''):
		if follows("mysql", "mysqldump", "mysqladmin", "mariadb", "sshpass") {
			s.maskValue(start + 2)
		}
	case secretOptions[flag] != nil:
		// After the program that sshpass runs, -p is that program's own.
		words, _ := s.command(start)
		if runs(words, secretOptions[flag]...) || flag == "-p" && runs(words[max(0, len(words)-1):], "sshpass") {
			s.flagValue(start, end, s.skipBlanks(end))
		}
	case slices.Contains(valueOptions, flag):
		words, whole := s.command(start)
		if !storesSecret(words) {
			return
		}
		from := s.skip(end, " \t=")
		if name := runEnd(s.text, s.skip(from, `"'`), wordByte); flag == "--from-literal" && s.at(name) == '=' {
			from = name + 1
		}
		if v, at, _ := s.value(from); v != "" && hidesNothing(words, whole, v) {
			s.mask(at, at+len(v))
		}
	}
}

// setters come before a name and its value where only a blank parts the two: in commands, SQL, Dockerfiles and .netrc.
var setters = []string{"set", "setx", "setenv", "config", "#define", "login", "alter", "create", "with", "encrypted"}

func isSetter(word string) bool {
	return strings.TrimLeft(word, "+-") == "ENV" || containsFold(setters, word)
}

// setting masks the value at from in `config set NAME VALUE` and `ALTER USER u PASSWORD 'VALUE'`.
func (s *scanner) setting(start, end, from int) {
	name, before := s.text[start:end], s.valueEnd
	v, at, quoted := s.value(from)
	closed := quoted && s.at(s.valueEnd) != ' '
	s.valueEnd = before // the next word may be a name in its turn
	// Git runs an alias, and a value that starts with an exclamation mark.
	if v == "" || v[0] == '!' || strings.HasSuffix(s.text[:start], "alias.") {
		return
	}
	words, whole := s.command(start)
	startsLine := whole && len(words) == 0 && strings.EqualFold(name, "password")
	if !startsLine && (!slices.ContainsFunc(words, isSetter) || !hidesNothing(words, whole, v)) {
		return
	}
	// In prose, as in "create a token for it", the name and the next word are plain ones.
	likely := closed || mixed(v) && len(v) >= 6 || len(v) >= 24 && random(v) || strings.Contains(name, "_") && runs(words[len(words)-1:], "set", "setx", "ENV")
	if runs(words, wrappers...) {
		likely = mixed(v) && len(v) >= 8 || closed && name == "PASSWORD" && containsFold(words, "alter")
	}
	if likely && s.inert(name, v) {
		s.mask(at, at+len(v))
	}
}

// piped masks the value at from in `echo VALUE | docker login --password-stdin`.
func (s *scanner) piped(from int) {
	for _, format := range []string{"-n ", "%s ", "'%s' ", `"%s" `} {
		if strings.HasPrefix(s.text[from:], format) {
			from += len(format)
		}
	}
	pipe := s.skip(literalEnd(s.text, s.skip(from, `"'`)), ` "'`)
	if s.at(pipe) != '|' || !s.mayReread() {
		return
	}
	next := s.text[pipe+1 : min(pipe+200, len(s.text))]
	if end := strings.IndexAny(next, "\n;|&(`#"); end >= 0 {
		next = next[:end]
	}
	// Only these programs are known not to run what they read.
	words := s.fields(next)
	known := runs(words[:min(1, len(words))], "gh", "glab", "docker", "podman", "helm", "gcloud", "wrangler")
	if known && !runs(words, "run", "exec", "ssh") && (storesSecret(words) || runs(words, "--password-stdin", "--with-token")) {
		s.maskValue(from)
	}
}

// inert reports whether hiding a variable's value hides nothing about what
// the text does. `TOKEN=reboot; $TOKEN` must stay readable.
func (s *scanner) inert(name, value string) bool {
	if s.expansions == nil {
		s.findExpansions()
	}
	how, known := s.expansions[name]
	if !known && len(s.expansions) >= mostExpansions {
		how = asArgument
	}
	switch how {
	case unused:
		return true
	case asArgument:
		return mixed(value) || len(value) >= 24 && random(value)
	default:
		return false
	}
}

// mostExpansions bounds the memory that a text's variables take. It is more than the longest command can hold.
const mostExpansions = 1 << 17

func (s *scanner) findExpansions() {
	s.expansions = map[string]use{}
	for i := range len(s.text) {
		if s.text[i] != '$' || len(s.expansions) >= mostExpansions {
			continue
		}
		start := i + 1
		if s.at(start) == '{' {
			start++
		}
		end := start
		for is(s.at(end), alnum) || s.at(end) == '_' {
			end++
		}
		name := s.text[start:end]
		if classify(name) == plain && !holdsValue(name) {
			s.expansions[name] = asArgument
			continue
		}
		how := asArgument
		words, _ := s.command(i)
		lead := s.at(s.before(i))
		if len(words) == 0 || lead == '>' || lead == '@' || lead == '/' && s.at(i-2) == '/' || runs(words, fileTools...) ||
			runs(words[len(words)-1:], wrappers...) || words[len(words)-1] == "-c" {
			how = asProgramOrFile
		}
		s.expansions[name] = max(s.expansions[name], how)
	}
}

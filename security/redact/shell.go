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

// command returns the words before i in its simple command. It looks back only
// so far and so often, to keep the scan quick; whole says whether that was enough.
func (s *scanner) command(i int) (words []string, whole bool) {
	const reach, most = 512, 4096
	if s.lookbacks++; s.lookbacks > most {
		return nil, false
	}
	text := strings.ReplaceAll(s.text[max(0, i-reach):i], "\\\n", " ")
	cut := strings.LastIndexAny(text, "\n;|&(`")
	words = strings.FieldsFunc(text[cut+1:], func(c rune) bool { return c == ' ' || c == '\t' || c == '"' || c == '\'' })
	return words, cut >= 0 || i <= reach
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
		from = s.skipBlanks(from + 1)
	}
	v, at, _ := s.value(from)
	if v == "" {
		return
	}
	words, whole := s.command(start)
	doubtful := !whole || len(words) == 0 || runs(words, fileTools...)
	if !doubtful {
		last := words[len(words)-1]
		doubtful = strings.IndexByte("=<>", last[len(last)-1]) >= 0 || last[0] == '-' && runs(words, wrappers...) ||
			!mixed(v) && last[0] == '-' && !strings.Contains(last, "=")
	}
	if !doubtful || len(v) >= 16 && mixed(v) && !runs(words, fileTools...) {
		s.mask(at, at+len(v))
	}
}

// option masks passwords in options that mean one only to certain programs.
func (s *scanner) option(start, end int) {
	flag := s.text[start:end]
	if len(flag) < 2 || s.at(start-1) != ' ' {
		return
	}
	follows := func(programs ...string) bool {
		words, _ := s.command(start)
		return runs(words, programs...) && !runs(words, fileTools...)
	}
	switch {
	case flag == "-u" || flag == "--user" || flag == "--proxy-user":
		user := s.skipBlanks(end + 1)
		if s.at(user) == '"' || s.at(user) == '\'' {
			user++
		}
		colon := user
		for c := s.at(colon); c != ':' && (is(c, literal) || c == '$'); c = s.at(colon) {
			colon++
		}
		if s.at(colon) == ':' && follows("curl") {
			v, at, _ := s.value(colon + 1)
			s.mask(at, at+len(v))
		}
	case flag[1] == 'p' && (len(flag) > 2 || s.at(end) == '"' || s.at(end) == '\''):
		if follows("mysql", "mysqldump", "mysqladmin", "mariadb", "sshpass") {
			v, at, _ := s.value(start + 2)
			s.mask(at, at+len(v))
		}
	case flag == "-p":
		// After the program that sshpass runs, -p is that program's own.
		if words, _ := s.command(start); runs(words[max(0, len(words)-1):], "sshpass") || runs(words, "login", "mongosh") {
			s.flagValue(start, end, s.skipBlanks(end))
		}
	case flag == "-a" && follows("redis-cli", "valkey-cli"):
		s.flagValue(start, end, s.skipBlanks(end))
	}
}

// inert reports whether hiding a variable's value hides nothing about what
// the text does. `TOKEN=reboot; $TOKEN` must stay readable.
func (s *scanner) inert(name, value string) bool {
	if s.expansions == nil {
		s.findExpansions()
	}
	switch s.expansions[name] {
	case unused:
		return true
	case asArgument:
		return mixed(value) || len(value) >= 24 && random(value)
	default:
		return false
	}
}

func (s *scanner) findExpansions() {
	s.expansions = map[string]use{}
	for i := range len(s.text) {
		if s.text[i] != '$' {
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
		if classify(name) == plain {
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

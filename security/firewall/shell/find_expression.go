package shell

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/security/firewall/place"
)

// A findTest is part of find's expression. It says whether it can be true and whether it can be false
// for a file, of which only the path and the type are known. With sure, find is certain to come to it.
type findTest func(f *foundFile, sure bool) (canHold, canFail bool)

type foundFile struct {
	path   string
	kind   fs.FileMode
	action int // that is asked about

	reached, pruned bool
}

// printing stands for every action that prints a file's name.
const printing = -1

// A findAction is one action of an expression, for a look at the disk to try files on.
type findAction struct {
	test findTest
	at   int // its index among find's arguments, or printing
}

// Picks reports whether the action may be done to a file, and whether find is sure to stay out of it.
func (a *findAction) Picks(spelled string, kind fs.FileMode) (picked, pruned bool) {
	f := foundFile{path: spelled, kind: kind, action: a.at}
	a.test(&f, true)
	return f.reached, f.pruned
}

// A findParser turns find's arguments into a test.
type findParser struct {
	*reader
	args                []string
	at                  int
	acts                bool // the expression has an action, so find prints nothing by itself
	follows, depthFirst bool // it follows links; it goes through a directory before it tests it
	doubtful            bool // it holds something that is not understood
}

func (r *reader) parseFind(args []string, from int) findTest {
	p := &findParser{reader: r, args: args, at: from, follows: followsLinks(args)}
	p.depthFirst = slices.ContainsFunc(args, func(arg string) bool { return inList("-depth -d -delete", arg) })
	test := p.either()
	switch {
	case p.doubtful || p.at < len(args):
		return func(f *foundFile, _ bool) (bool, bool) {
			f.reached = true
			return true, true
		}
	case p.acts:
		return test
	}
	return allOf([]findTest{test, action(printing)})
}

func (p *findParser) take(words string) bool {
	ok := p.at < len(p.args) && inList(words, p.args[p.at])
	if ok {
		p.at++
	}
	return ok
}

func (p *findParser) next() string {
	if p.at == len(p.args) {
		p.doubtful = true
		return ""
	}
	p.at++
	return p.args[p.at-1]
}

func (p *findParser) either() findTest {
	p.enter()
	defer p.leave()
	var choices []findTest
	for more := true; more; more = p.take("-o -or") {
		var tests []findTest
		for p.take("-a -and"); p.at < len(p.args) && !inList("-o -or )", p.args[p.at]); p.take("-a -and") {
			tests = append(tests, p.one())
		}
		choices = append(choices, not(allOf(tests)))
	}
	return not(allOf(choices))
}

func not(test findTest) findTest {
	return func(f *foundFile, sure bool) (bool, bool) {
		canHold, canFail := test(f, sure)
		return canFail, canHold
	}
}

func allOf(tests []findTest) findTest {
	return func(f *foundFile, sure bool) (canHold, canFail bool) {
		for _, test := range tests {
			holds, fails := test(f, sure && !canFail)
			canFail = canFail || fails
			if !holds {
				return false, canFail
			}
		}
		return true, canFail
	}
}

func action(at int) findTest {
	return func(f *foundFile, _ bool) (bool, bool) {
		f.reached = f.reached || f.action == at
		return true, at != printing
	}
}

func fixed(canHold, canFail bool) findTest {
	return func(*foundFile, bool) (bool, bool) { return canHold, canFail }
}

func (p *findParser) one() findTest {
	at := p.at
	switch word := p.next(); {
	case word == "!" || word == "-not":
		p.enter()
		defer p.leave()
		return not(p.one())
	case word == "(":
		test := p.either()
		p.doubtful = !p.take(")") || p.doubtful
		return test
	case inList("-name -iname -path -ipath -wholename -iwholename", word):
		return nameTest(word, p.next())
	case word == "-type":
		return p.typeTest(p.next())
	case word == "-prune":
		return p.prune()
	case inList("-print -print0 -printf", word):
		p.acts = true
		if word == "-printf" {
			p.next()
		}
		return action(printing)
	case inList("-delete -ls -exec -execdir -ok -okdir", word):
		p.acts = true
		if word != "-delete" && word != "-ls" {
			p.at = min(len(p.args), execEnd(p.args, at)+1)
		}
		return action(at)
	case word == "-empty" || word == "-false": // what is empty can be neither shown nor lost
		return fixed(false, true)
	case inList("-maxdepth -mindepth -regextype", word):
		p.next()
		return fixed(true, false)
	case inList("-true -depth -xdev -mount -follow -daystart -noleaf", word):
		return fixed(true, false)
	case inList("-size -perm -user -group -uid -gid -links -inum -newer -newermt -mtime -mmin -atime -amin -ctime -cmin -regex -iregex -lname -xtype", word):
		p.next()
	case !inList("-readable -writable -executable -nouser -nogroup -quit", word):
		p.doubtful = true
	}
	return fixed(true, true)
}

func nameTest(word, pattern string) findTest {
	if !place.Known(pattern) || len(pattern) > 128 || strings.Contains(pattern, "[:") || strings.Contains(pattern, `\`) || strings.Contains(pattern, "[]") {
		return fixed(true, true)
	}
	spell := func(s string) string { return s }
	if word[1] == 'i' {
		spell = strings.ToLower
	}
	pattern = spell(pattern)
	return func(f *foundFile, _ bool) (bool, bool) {
		name := f.path
		if word == "-name" || word == "-iname" {
			name = path.Base(name)
		}
		holds := place.MatchAcross(pattern, spell(name))
		return holds, !holds
	}
}

func (p *findParser) typeTest(letter string) findTest {
	want, known := map[string]fs.FileMode{"f": 0, "d": fs.ModeDir, "l": fs.ModeSymlink}[letter]
	return func(f *foundFile, _ bool) (bool, bool) {
		if !known || p.follows && f.kind == fs.ModeSymlink {
			return true, true
		}
		return f.kind == want, f.kind != want
	}
}

func (p *findParser) prune() findTest {
	return func(f *foundFile, sure bool) (bool, bool) {
		f.pruned = f.pruned || sure && !p.depthFirst
		return true, false
	}
}

// execEnd is the index of the word that ends the -exec at that index.
func execEnd(args []string, at int) int {
	end := at + 1
	for end < len(args) && args[end] != ";" && (args[end] != "+" || args[end-1] != "{}") {
		end++
	}
	return end
}

// followsLinks reports whether find goes into the directories that links lead to.
func followsLinks(args []string) bool {
	return slices.ContainsFunc(args, func(arg string) bool { return arg == "-L" || arg == "-follow" })
}

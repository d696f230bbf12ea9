package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
)

// call reads a simple command, with the assignments before it.
func (r *reader) call(call *syntax.CallExpr, stdin string) (out string) {
	words := r.fields(make([]string, 0, len(call.Args)), call.Args...)
	if len(words) > 0 && !strings.HasPrefix(words[0], "/") && len(call.Args[0].Parts) == 1 {
		if _, printed := call.Args[0].Parts[0].(*syntax.CmdSubst); printed && place.Known(words[0]) {
			r.unreadable()
		}
	}
	if len(call.Assigns) == 0 {
		return r.run(words, stdin, launch{})
	}
	if len(words) == 0 {
		for _, a := range call.Assigns {
			r.assignLocal(a.Name.Value, r.assigned(a))
		}
		return ""
	}
	var env []string
	for _, a := range call.Assigns {
		env = append(env, a.Name.Value+"="+r.assigned(a))
	}
	return r.runWith(env, words, stdin, 0)
}

// runWith runs a command with NAME=value settings that last only for it.
func (r *reader) runWith(env, words []string, stdin string, offset int) string {
	how := launch{offset: offset}
	var before []assignment
	for _, setting := range env {
		name, value, _ := strings.Cut(setting, "=")
		before = append(before, assignment{name, r.vars[name]})
		r.export(name, value)
		if !harmlessVariable(name) {
			how.env = append(how.env, setting)
		}
	}
	out := r.run(words, stdin, how)
	r.restore(before)
	return out
}

func (r *reader) assignLocal(name, value string) {
	// Lower-case names are a script's own, except for those that zsh and HTTP clients obey.
	if steersPrograms(name) && (name == strings.ToUpper(name) || name == "path" || name == "cdpath" || strings.HasSuffix(name, "_proxy")) {
		r.Commands = append(r.Commands, effect.Command{Env: []string{name + "=" + value}, Parent: r.parent})
	}
	r.assign(name, value)
}

// assigned is an assignment's value. An array's items are joined by field breaks.
func (r *reader) assigned(a *syntax.Assign) string {
	value := r.text(a.Value)
	if a.Value != nil && slices.ContainsFunc(a.Value.Parts, isLiteral) {
		r.recordTyped(value)
	}
	if a.Index != nil {
		r.expression(a.Index)
	}
	if a.Array != nil {
		var items []string
		for _, item := range a.Array.Elems {
			items = r.fields(items, item.Value)
			if item.Index != nil {
				r.expression(item.Index)
			}
		}
		value = strings.Join(items, fieldBreak)
	}
	if a.Index != nil || a.Append && a.Array != nil {
		value = fieldBreak + value
	}
	if (a.Append || a.Index != nil) && r.vars[a.Name.Value] != nil {
		value = r.lookup(a.Name.Value) + value
	}
	return value
}

// declare reads export, local, declare and their kin.
func (r *reader) declare(decl *syntax.DeclClause) {
	words := []string{decl.Variant.Value}
	for _, a := range decl.Args {
		switch {
		case a.Name == nil:
			words = r.fields(words, a.Value)
		case a.Naked:
			words = append(words, a.Name.Value)
			if a.Index != nil {
				r.expression(a.Index)
			}
		default:
			words = append(words, a.Name.Value+"="+r.assigned(a))
		}
	}
	r.run(words, "", launch{})
}

package shell

import (
	"mvdan.cc/sh/v3/syntax"

	"github.com/elfbot/elfbot/security/firewall/place"
)

type function struct {
	body           *syntax.Stmt
	source         string // the text that defines it
	called, active bool
	parallel       int // the reader's count when it was entered
}

func (r *reader) define(decl *syntax.FuncDecl) {
	r.construct("function")
	if decl.Name == nil {
		r.stmt(decl.Body, "")
		return
	}
	if r.functions == nil {
		r.functions = map[string]*function{}
	}
	f := &function{body: decl.Body, source: r.source}
	r.functions[decl.Name.Value] = f
	r.defined = append(r.defined, f)
}

func (r *reader) callFunction(f *function, args []string, stdin string) string {
	if f.active {
		if r.parallel > f.parallel {
			r.Blacklist("fork-bomb", "is a fork bomb")
		}
		return unknown
	}
	r.Spend(int(f.body.End().Offset() - f.body.Pos().Offset()))
	source := r.source
	r.source = f.source
	f.called, f.active, f.parallel = true, true, r.parallel
	locals := r.locals
	r.locals = []assignment{{"@", r.vars["@"]}}
	r.setArguments(args)
	out := r.stmt(f.body, stdin)
	r.restore(r.locals)
	r.locals = locals
	f.active, r.source = false, source
	return out
}

// readUncalledFunctions is for shells that live on, where a later call may use them.
func (r *reader) readUncalledFunctions() {
	for len(r.defined) > 0 {
		f := r.defined[0]
		r.defined = r.defined[1:]
		if !f.called {
			r.callFunction(f, []string{place.Unknown, place.Unknown, place.Unknown}, "")
		}
	}
}

package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/elfbot/elfbot/security/firewall/effect"
)

func (r *reader) stmts(stmts []*syntax.Stmt, stdin string) string {
	var out strings.Builder
	for i, stmt := range stmts {
		before := r.dirs
		printed := r.stmt(stmt, stdin)
		if i < len(stmts)-1 {
			// What follows runs even if a cd failed.
			r.dirs = r.mergeDirs(r.dirs, before, true)
		} else if i == 0 {
			return printed
		}
		r.print(&out, printed)
	}
	return out.String()
}

func (r *reader) print(out *strings.Builder, text string) {
	r.Spend(len(text) / 2)
	out.WriteString(text)
}

func (r *reader) stmt(s *syntax.Stmt, stdin string) (out string) {
	if s == nil {
		return unknown
	}
	r.enter()
	defer r.leave()
	r.Spend(effect.Step)
	if s.Background || s.Coprocess || s.Disown {
		r.Background = true
		r.parallel++
		r.isolated(func() { out = r.redirected(s, stdin) })
		r.parallel--
		return out
	}
	before := r.dirs
	out = r.redirected(s, stdin)
	if s.Negated {
		r.dirs = r.mergeDirs(r.dirs, before, false)
	}
	return out
}

func (r *reader) redirected(s *syntax.Stmt, stdin string) string {
	var sinks []sink
	start := len(r.Accesses)
	for _, redirect := range s.Redirs {
		r.variants(redirect, func() { stdin, sinks = r.redirect(redirect, stdin, sinks) })
	}
	end := len(r.Accesses)
	out := stdin // as $(<file) prints
	if s.Cmd != nil {
		out = r.command(s.Cmd, stdin)
	}
	r.findEmptiedInputs(start, end)
	for _, to := range sinks {
		r.remember(to.path, out, to.appended)
	}
	if len(sinks) > 0 {
		return ""
	}
	return out
}

// findEmptiedInputs looks among a statement's redirects for one that empties a file which the same pipeline is yet to read.
func (r *reader) findEmptiedInputs(start, end int) {
	others := r.Accesses[start:]
	if r.pipeStart >= 0 {
		others = r.Accesses[min(start, r.pipeStart):]
	}
	for i := start; i < min(end, len(r.Accesses)); i++ {
		target := &r.Accesses[i]
		if target.Loss != effect.Erased || !target.Redirect || strings.HasPrefix(target.Path, "/dev/") {
			continue
		}
		r.Spend(len(others) / 8)
		if slices.ContainsFunc(others, func(a effect.Access) bool { return a.Op == effect.Read && a.Path == target.Path }) {
			target.Loss = effect.Discarded
		}
	}
}

// A sink is a file that takes a command's output.
type sink struct {
	path     string
	appended bool
}

func (r *reader) redirect(redirect *syntax.Redirect, stdin string, sinks []sink) (string, []sink) {
	if redirect.N != nil && strings.HasPrefix(redirect.N.Value, "{") {
		r.assignLocal(strings.Trim(redirect.N.Value, "{}"), someNumber)
	}
	switch redirect.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		return r.hereDocument(redirect), sinks
	case syntax.WordHdoc:
		return r.text(redirect.Word) + "\n", sinks
	}
	for _, target := range r.fields(nil, redirect.Word) {
		a := effect.Access{Op: effect.Write, Written: target, Redirect: true}
		switch {
		case (redirect.Op == syntax.DplOut || redirect.Op == syntax.DplIn) && strings.Trim(target, "0123456789-") == "":
			continue
		case redirect.Op == syntax.RdrIn || redirect.Op == syntax.DplIn:
			a.Op, stdin = effect.Read, r.contents(target)
		case (redirect.N == nil || redirect.N.Value == "1") && !strings.HasPrefix(target, "/dev/std"):
			sinks = append(sinks, sink{r.resolve(target), redirect.Op == syntax.AppOut || redirect.Op == syntax.AppAll})
		}
		if a.Op == effect.Write && redirect.Op != syntax.AppOut && redirect.Op != syntax.AppAll && redirect.Op != syntax.RdrInOut {
			a.Loss = effect.Erased
		}
		r.access(a)
	}
	return stdin, sinks
}

func (r *reader) command(cmd syntax.Command, stdin string) (out string) {
	switch cmd := cmd.(type) {
	case *syntax.CallExpr:
		r.variants(cmd, func() { out += r.call(cmd, stdin) })
	case *syntax.BinaryCmd:
		if cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll {
			return r.pipeline(cmd, stdin)
		}
		return r.andOr(cmd, stdin)
	case *syntax.Block:
		return r.stmts(cmd.Stmts, stdin)
	case *syntax.Subshell:
		r.isolated(func() { out = r.stmts(cmd.Stmts, stdin) })
	case *syntax.IfClause:
		for clause := cmd; clause != nil; clause = clause.Else {
			out = r.either(out, func() string { return r.stmts(clause.Cond, stdin) + r.stmts(clause.Then, stdin) })
		}
	case *syntax.CaseClause:
		r.text(cmd.Word)
		for _, item := range cmd.Items {
			r.fields(nil, item.Patterns...)
			out = r.either(out, func() string { return r.stmts(item.Stmts, stdin) })
		}
	case *syntax.WhileClause:
		return r.repeat(func() string { return r.stmts(cmd.Cond, stdin) + r.stmts(cmd.Do, stdin) })
	case *syntax.ForClause:
		return r.forLoop(cmd, stdin)
	case *syntax.FuncDecl:
		r.define(cmd)
	case *syntax.DeclClause:
		r.variants(cmd, func() { r.declare(cmd) })
	case *syntax.TimeClause:
		if cmd.Stmt != nil {
			return r.stmt(cmd.Stmt, stdin)
		}
	case *syntax.CoprocClause:
		r.construct("coproc")
		r.isolated(func() { r.stmt(cmd.Stmt, unknown) })
	case *syntax.ArithmCmd:
		r.expression(cmd)
		r.asSubshells(cmd, stdin)
	case *syntax.TestClause, *syntax.LetClause:
		r.expression(cmd)
	default:
		r.unreadable()
	}
	return out
}

// asSubshells reads ((reboot)) as dash does, which has no such arithmetic. Only what starts with a known program counts.
func (r *reader) asSubshells(cmd *syntax.ArithmCmd, stdin string) {
	end := min(len(r.source), int(cmd.Right.Offset()))
	inner := r.source[min(end, int(cmd.Left.Offset())+2):end]
	first := strings.TrimLeft(inner, "( \t\n")
	name := ProgramName(first[:strings.IndexAny(first+" ", ") \t\n")])
	if programs()[name] != nil || hazardsByProgram()[name] != nil {
		r.subshell(strings.ReplaceAll(inner, "(", "( "), nil, stdin)
	}
}

// either reads a branch. What it prints is marked as uncertain, so that it cannot pass for a whole script.
func (r *reader) either(out string, read func() string) string {
	r.branch(false, func() {
		if printed := read(); printed != "" {
			r.Spend(len(out)/8 + len(printed)/2)
			out += fieldBreak + printed
		}
	})
	return out
}

// flatten lists a chain of like operators without recursing, since chains may be very long.
func flatten(cmd *syntax.BinaryCmd) (first *syntax.Stmt, rest []*syntax.BinaryCmd) {
	isPipe := func(c *syntax.BinaryCmd) bool { return c.Op == syntax.Pipe || c.Op == syntax.PipeAll }
	for {
		rest = append(rest, cmd)
		left, ok := cmd.X.Cmd.(*syntax.BinaryCmd)
		if !ok || isPipe(left) != isPipe(cmd) || len(cmd.X.Redirs) > 0 {
			slices.Reverse(rest)
			return cmd.X, rest
		}
		cmd = left
	}
}

func (r *reader) pipeline(cmd *syntax.BinaryCmd, flow string) string {
	first, rest := flatten(cmd)
	defer func(piped bool, start int) { r.piped, r.pipeStart = piped, start }(r.piped, r.pipeStart)
	r.pipeStart = len(r.Accesses)
	r.parallel++
	r.isolated(func() { flow = r.stmt(first, flow) })
	r.piped = true
	for i, link := range rest {
		if flow == "" {
			flow = unknown
		}
		if _, simple := link.Y.Cmd.(*syntax.CallExpr); simple && i == len(rest)-1 {
			// In zsh, the last command of a pipeline changes the shell itself.
			r.branch(false, func() { flow = r.stmt(link.Y, flow) })
		} else {
			r.isolated(func() { flow = r.stmt(link.Y, flow) })
		}
	}
	r.parallel--
	return flow
}

func (r *reader) andOr(cmd *syntax.BinaryCmd, stdin string) string {
	first, rest := flatten(cmd)
	var out strings.Builder
	failed := r.dirs // where the shell may be if the chain has stopped
	r.print(&out, r.stmt(first, stdin))
	r.branch(true, func() {
		for _, link := range rest {
			before := r.dirs
			if link.Op == syntax.AndStmt {
				r.print(&out, r.stmt(link.Y, stdin))
			} else {
				r.dirs = r.mergeDirs(before, failed, true)
				failing := r.dirs
				r.print(&out, r.either("", func() string { return r.stmt(link.Y, stdin) }))
				if exits(link.Y) && slices.Equal(r.dirs, failing) {
					r.dirs = before
				}
			}
			failed = r.mergeDirs(before, failed, true)
		}
	})
	if !exits(cmd.Y) {
		r.dirs = r.mergeDirs(r.dirs, failed, true)
	}
	return out.String()
}

func exits(s *syntax.Stmt) bool {
	call, ok := s.Cmd.(*syntax.CallExpr)
	return ok && len(call.Args) > 0 && call.Args[0].Lit() == "exit"
}

// repeat reads a loop of unknown length: once, and again if that changed the state.
func (r *reader) repeat(body func() string) (out string) {
	dirs, mark := r.dirs, len(r.log)
	out = r.either(out, body)
	for round := 0; round < 2 && (len(r.log) > mark || !slices.Equal(r.dirs, dirs)); round++ {
		r.Spend(effect.Step)
		dirs, mark = r.dirs, len(r.log)+len(r.vars)*round
		out = r.either(out, body)
		if len(r.dirs) == len(dirs) {
			return out
		}
	}
	if len(r.dirs) > len(dirs) {
		// It keeps moving, perhaps as far as the root.
		r.dirs = r.mergeDirs(r.dirs, []directory{{path: unknown}, {path: "/", doubtful: true}}, false)
	}
	return out
}

func (r *reader) forLoop(loop *syntax.ForClause, stdin string) string {
	words, ok := loop.Loop.(*syntax.WordIter)
	if !ok {
		r.expression(loop.Loop)
		return r.repeat(func() string { return r.stmts(loop.Do, stdin) })
	}
	var items []string
	if words.InPos.IsValid() {
		r.variants(words, func() { items = r.fields(items, words.Items...) })
	} else {
		items = strings.Split(r.lookup("@"), fieldBreak)
	}
	if len(items) == 0 {
		items = []string{unknown}
	}
	var out strings.Builder
	for i, item := range items {
		if i > 0 {
			r.Spend(int(loop.DonePos.Offset() - loop.DoPos.Offset()))
		}
		r.assignLocal(words.Name.Value, item)
		if strings.ContainsAny(item, "*?") || loop.Select {
			r.print(&out, r.repeat(func() string { return r.stmts(loop.Do, stdin) }))
		} else {
			r.print(&out, r.stmts(loop.Do, stdin))
		}
	}
	// A break may leave the variable at any item.
	r.set(words.Name.Value, items...)
	return out.String()
}

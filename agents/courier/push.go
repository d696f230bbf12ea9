package courier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/forge"
)

const (
	maxPack       = 2 << 30
	maxRemembered = 20_000 // commits
)

// push takes a push from the caller, asks about what it would do, and sends exactly that.
func (x *exchange) push(ctx context.Context) error {
	r, err := x.settings.find(x.Remote, x.URL)
	if err != nil {
		return err
	}
	if err := x.askAbout(ctx, r, forge.GitPush, call.Act{Step: call.StepPrepare}); err != nil {
		return err
	}
	m, err := x.openMirror(ctx, r, "trees")
	if err != nil {
		return err
	}
	held, err := m.list(ctx)
	if err != nil {
		return err
	}
	if err := advertise(x.Out, held); err != nil {
		return err
	}
	o, err := readOrder(x.In)
	if err != nil || len(o.pushes) == 0 {
		return err
	}
	scratch, remove, err := m.withScratch()
	if err != nil {
		return err
	}
	defer remove()
	if err := x.takePack(ctx, m, scratch, o, held); err != nil {
		return err
	}
	outcomes, err := x.askAndSend(ctx, scratch, r, o, held)
	if err != nil {
		x.say(err)
	}
	return report(x.Out, o.pushes, outcomes, "not sent; see elfbot's message")
}

// takePack brings the mirror up to date, and then reads the caller's objects into the scratch folder.
func (x *exchange) takePack(ctx context.Context, m, scratch mirror, o order, held listing) error {
	var others []string
	for _, p := range o.pushes {
		if p.Old != held.refs[p.Ref] || p.Old == p.New {
			return fmt.Errorf("the remote does not hold %s as the push says", p.Ref)
		}
		if p.Old != "" && !strings.HasPrefix(p.Ref, "refs/heads/") && !strings.HasPrefix(p.Ref, "refs/tags/") {
			others = append(others, p.Ref)
		}
	}
	if err := m.update(ctx, others); err != nil || !o.hasPack() {
		return err
	}
	cmd, done := scratch.command(ctx, "git", "index-pack", "--stdin", "--fsck-objects", fmt.Sprint("--max-input-size=", int64(maxPack)))
	defer done()
	said := &capped{most: maxOutput}
	cmd.Stderr = said
	if err := feed(cmd, x.In); err != nil {
		return fmt.Errorf("reading what is pushed: %w", explain(err, said.String()))
	}
	return nil
}

// askAndSend returns each ref's failure, which is empty if it was pushed.
func (x *exchange) askAndSend(ctx context.Context, m mirror, r remote, o order, held listing) (map[string]string, error) {
	known, err := x.project.recall()
	if err != nil {
		return nil, err
	}
	act := call.Act{Remote: r.name, URL: r.shown, NewRemote: !known.owns(r), Options: o.options}
	fresh := map[string][]string{}
	for _, p := range o.pushes {
		p.Familiar = p.Old != "" && slices.Contains(known.Branches[r.shown], p.Ref)
		if fresh[p.Ref], err = m.describe(ctx, &p, held, known.Pushed, len(o.pushes)); err != nil {
			return nil, fmt.Errorf("working out what the push to %s would do: %w", p.Ref, err)
		}
		act.Pushes = append(act.Pushes, p)
	}
	decision, err := x.ask(ctx, forge.GitPush, act)
	if err != nil {
		return nil, err
	}
	outcomes, err := x.send(ctx, m, o)
	return outcomes, errors.Join(err, x.project.remember(context.WithoutCancel(ctx), func(mem *memory) {
		// A branch that has gone may come back as someone else's.
		branches := slices.DeleteFunc(mem.Branches[r.shown], func(ref string) bool {
			return held.refs[ref] == "" && slices.Contains(known.Branches[r.shown], ref)
		})
		for _, p := range o.pushes {
			if failure, sent := outcomes[p.Ref]; !sent || failure != "" {
				continue
			}
			mem.Pushed = append(mem.Pushed, fresh[p.Ref]...)
			if p.New == "" {
				branches = slices.DeleteFunc(branches, func(ref string) bool { return ref == p.Ref })
			} else if (p.Old == "" || byPerson(decision)) && !slices.Contains(branches, p.Ref) {
				branches = append(branches, p.Ref)
			}
		}
		mem.Branches[r.shown], mem.Pushed = branches, mem.Pushed[max(0, len(mem.Pushed)-maxRemembered):]
	}))
}

// send pushes the hashes that were shown, each only over the hash that it was shown to replace.
func (x *exchange) send(ctx context.Context, m mirror, o order) (outcomes map[string]string, err error) {
	args, specs := strings.Fields("-c advice.pushUpdateRejected=false push --porcelain --no-thin"), []string{"origin"}
	if o.atomic {
		args = append(args, "--atomic")
	}
	for _, option := range o.options {
		args = append(args, "--push-option="+option)
	}
	for _, p := range o.pushes {
		args, specs = append(args, "--force-with-lease="+p.Ref+":"+p.Old), append(specs, p.New+":"+p.Ref)
	}
	cmd, done := m.command(ctx, "git", append(args, specs...)...)
	defer done()
	out, said := &capped{most: maxOutput}, &capped{most: maxOutput}
	cmd.Stdout, cmd.Stderr = out, said
	err = finished(cmd.Run())

	outcomes = map[string]string{}
	for line := range strings.Lines(out.String()) {
		if parts := strings.SplitN(strings.TrimSuffix(line, "\n"), "\t", 3); len(parts) == 3 {
			_, ref, _ := strings.Cut(parts[1], ":")
			if outcomes[ref] = ""; parts[0] == "!" {
				_, reason, _ := strings.Cut(parts[2], "] ")
				outcomes[ref] = cmp.Or(strings.TrimSuffix(strings.TrimPrefix(reason, "("), ")"), "rejected")
			}
		}
	}
	if err != nil && len(outcomes) == 0 {
		return nil, explain(err, said.String())
	}
	for line := range strings.Lines(said.String()) {
		if strings.HasPrefix(line, "remote:") {
			_, _ = io.WriteString(x.Err, line)
		}
	}
	return outcomes, nil
}

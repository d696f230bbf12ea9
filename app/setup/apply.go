package setup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/elfbot/elfbot/agents/connection"
	"github.com/elfbot/elfbot/api"
	"github.com/elfbot/elfbot/app/adminclient"
	"github.com/elfbot/elfbot/app/server"
	"github.com/elfbot/elfbot/app/service"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/channels"
	"github.com/elfbot/elfbot/gate/pairing"
	"github.com/elfbot/elfbot/internal/ctxtime"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/store"
)

// apply carries out the answers. The hooks come after the server, since a hooked agent is denied everything without one.
func (w *wizard) apply(ctx context.Context) (err error) {
	if len(w.values)+len(w.rules) > 0 {
		if err := save(w.settings, w.values, w.rules); err != nil {
			return fmt.Errorf("nothing was changed, because the new settings would not work: %w", err)
		}
		w.say("\nWrote %s.", fromHome(w.settings.File.Path))
	}
	if w.settings, err = w.Load(); err != nil {
		return err
	}
	if err := w.acceptFile(ctx); err != nil {
		return err
	}
	lasting, stop, err := w.startServer(ctx)
	if err != nil {
		return err
	}
	defer stop()
	if err := w.pair(ctx); err != nil {
		return err
	}
	for _, h := range w.hooks {
		if err := w.installHook(h); err != nil {
			return err
		}
	}
	if !w.yes {
		if err := w.closingPrompt(ctx); err != nil {
			return err
		}
	}
	if lasting {
		w.say("\nelfbot is set up. `elfbot doctor` checks it at any time.")
	} else {
		w.say("\nelfbot is set up, but no server runs. Start one with `elfbot serve`; until then, hooked agents are denied every call.")
	}
	return nil
}

// acceptFile accepts elfbot.yaml, so that no admin is asked about what setup wrote. Before the first start nothing needs that.
func (w *wizard) acceptFile(ctx context.Context) error {
	if !server.HasDB(w.settings) || w.settings.File.Empty() {
		return nil
	}
	return server.AcceptFile(ctx, w.settings)
}

// startServer gets a server running with the new settings, and reports whether it outlasts setup.
// With no service that is a server of setup's own, which --yes has no need of.
func (w *wizard) startServer(ctx context.Context) (lasting bool, stop func(), err error) {
	running := func() bool {
		_, err := server.Ready(ctx, w.settings)
		return err == nil && (w.service == nil || w.service.State() != service.Running)
	}
	stop = func() {}
	if w.service == nil && len(w.values) == 0 && running() {
		return true, stop, nil
	}
	for running() {
		if w.yes && w.service == nil {
			w.say("A server is running with the old settings. Restart it.")
			return true, stop, nil
		}
		if w.yes {
			return false, stop, errors.New("a server is already running; stop it, and run setup again")
		}
		w.line("A server is running with the old settings. Stop it, and press Enter.", false)
		if w.err != nil {
			return false, stop, w.err
		}
	}
	switch {
	case w.service != nil:
		if err := w.service.Install(); err != nil {
			return false, stop, err
		}
		if err := server.AwaitReady(ctx, w.settings); err != nil {
			return false, stop, fmt.Errorf("the service is installed, but %w; its log is in %s", err, w.service.Logs)
		}
		w.say("The service is running.")
		if err := service.EndsAtLogout(); err != nil {
			w.say("Note: %v.", err)
		}
		return true, stop, nil
	case w.yes:
		return false, stop, nil
	}
	stop, err = w.startOwnServer(ctx)
	return false, stop, err
}

func (w *wizard) startOwnServer(ctx context.Context) (stop func(), err error) {
	var output bytes.Buffer
	serving, cancel := context.WithCancel(ctx)
	cmd := exec.CommandContext(serving, w.program, "serve", "--data", w.settings.Data, "--config", w.Config)
	cmd.Stderr, cmd.WaitDelay = &output, 3*time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	stop = func() {
		cancel()
		_ = cmd.Wait()
	}
	if err = cmd.Start(); err == nil {
		err = server.AwaitReady(ctx, w.settings)
	}
	if err != nil {
		stop()
		return nil, fmt.Errorf("starting the server: %w\n%s", err, &output)
	}
	return stop, nil
}

// pair has the person send the bot a code, unless they have a chat and an admin there already.
func (w *wizard) pair(ctx context.Context) error {
	platforms := server.Platforms(w.settings)
	if _, err := server.Ready(ctx, w.settings); err != nil || len(platforms) == 0 {
		return nil // `elfbot serve` prints a code if it needs one
	}
	admin, disconnect, err := adminclient.Connect(ctx, w.settings)
	if err != nil {
		return err
	}
	defer disconnect()
	done := func() bool {
		return slices.ContainsFunc(platforms, func(p channels.Platform) bool { return isPaired(ctx, admin, p) })
	}
	if done() {
		w.say("Your chat is paired already.")
		return nil
	}
	code, err := adminclient.Send[api.Pairing](ctx, admin, http.MethodPost, "/v1/admin/pairing", adminclient.None{})
	if err != nil {
		return err
	}
	w.offerCode(ctx, platforms[0], code.Code)
	if w.yes {
		return nil
	}
	w.say("Waiting for it…")
	for deadline := time.Now().Add(pairing.Life); !done(); {
		if time.Now().After(deadline) || !ctxtime.Sleep(ctx, 250*time.Millisecond) {
			return errors.New("the pairing code was not used in time; run setup again")
		}
	}
	w.say("Paired. You are the admin.")
	return nil
}

func (w *wizard) offerCode(ctx context.Context, platform channels.Platform, code string) {
	w.say("")
	if platform.InviteLink != nil {
		if link, err := platform.InviteLink(ctx); err == nil {
			w.say("Invite the bot to your %s server:\n\n  %s\n", platform.Name.Title(), link)
		}
	}
	how := "Send"
	if platform.PairLink != nil {
		if link, err := platform.PairLink(ctx, code); err == nil {
			w.say("Open this on your phone, and press Start:\n\n  %s\n", link)
			how = "Or send"
		}
	}
	w.say("%s this to the bot, in the chat that should get prompts:\n\n  /pair %s\n", how, code)
}

func isPaired(ctx context.Context, admin *adminclient.Client, platform channels.Platform) bool {
	// A failure reads as not yet paired, and the caller asks again.
	people, _ := adminclient.Get[api.People](ctx, admin, "/v1/admin/people")
	list, _ := adminclient.Get[api.Agents](ctx, admin, "/v1/admin/agents")
	hasAdmin := slices.ContainsFunc(people.People, func(m store.Member) bool { return m.Role == roles.Admin && m.Person.Platform() == platform.Name })
	return (hasAdmin || platform.Roles != nil) && slices.ContainsFunc(list.Agents, func(a store.Agent) bool {
		return a.Name == store.DefaultAgent && slices.ContainsFunc(a.Chats, func(c call.Chat) bool { return c.Platform == platform.Name })
	})
}

// closingPrompt sends a real request, the way that a hook would.
func (w *wizard) closingPrompt(ctx context.Context) error {
	connection, err := connection.Open(connection.Options{Data: w.settings.Data})
	if err != nil {
		return err
	}
	if len(server.Platforms(w.settings)) > 0 {
		w.say("\nA prompt is on its way to your chat. Tap Allow.")
	} else if err := w.offerPage(ctx); err != nil {
		return err
	}
	d, err := connection.Client.Ask(ctx, call.Request{
		Tool: "Bash", Input: call.TextInput("command", "echo 'Hello from elfbot'"), Reason: "This is a test. Nothing runs.",
		Origin: call.Origin{Program: call.SetupProgram}, Once: true, Dialog: call.DialogByRule,
	})
	switch {
	case err != nil:
		return err
	case d.By != call.ByHuman:
		return fmt.Errorf("the test prompt got no answer (%s); run `elfbot doctor`", d.Reason)
	}
	w.say("You answered: %s. That is how each call that needs you will arrive.", d.Decision)
	return nil
}

func (w *wizard) offerPage(ctx context.Context) error {
	admin, disconnect, err := adminclient.Connect(ctx, w.settings)
	if err != nil {
		return err
	}
	defer disconnect()
	link, err := adminclient.Send[api.SignIn](ctx, admin, http.MethodPost, "/v1/admin/signin", adminclient.None{})
	if err == nil {
		w.say("\nA prompt waits on the approvals page. Open this link, and press Allow:\n\n  %s\n", link.URL)
	}
	return err
}

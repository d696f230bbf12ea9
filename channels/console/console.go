// Package console puts prompts to whoever is at the server's terminal.
package console

import (
	"bufio"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/channels"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/store"
)

var here = call.Chat{Platform: call.Console}

// Console is a gate.Channel on a terminal. Its answers are call.AtConsole's.
type Console struct {
	services *channels.Services
	lines    func() <-chan channels.Message

	mu    sync.Mutex
	out   io.Writer
	shown map[string]bool // the open requests that this process has printed
}

// New does not read from in until Listen.
func New(in io.Reader, out io.Writer, services *channels.Services) *Console {
	return &Console{
		services: services, out: out, shown: map[string]bool{},
		lines: sync.OnceValue(func() <-chan channels.Message { return read(in) }),
	}
}

// read stamps each line as it arrives, so that one typed ahead cannot answer a later prompt.
func read(in io.Reader) <-chan channels.Message {
	lines := make(chan channels.Message, 256)
	go func() {
		defer close(lines)
		for reader := bufio.NewReader(in); ; {
			line, err := reader.ReadString('\n')
			if err != nil {
				return
			}
			select {
			case lines <- channels.Message{ID: rand.Text(), Chat: here, From: call.AtConsole, Text: line, At: time.Now(), Private: true}:
			default: // waiting would put a late stamp on the lines behind it
			}
		}
	}()
	return lines
}

// Locate returns the one chat that a terminal has.
func (*Console) Locate(context.Context, call.Chat) (call.Chat, error) { return here, nil }

// Reader is whoever sits at the terminal.
func (*Console) Reader(context.Context, call.Chat) call.Person { return call.AtConsole }

// Find finds nobody, since a terminal has no members.
func (*Console) Find(context.Context, call.Chat, call.Person) (gate.Presence, error) {
	return gate.Presence{}, nil
}

// Post prints a prompt.
func (c *Console) Post(ctx context.Context, p store.Prompt) (gate.Posted, error) {
	card := c.services.Renderer.Card(ctx, p, channels.Format{}, channels.NoButtons)
	posted := gate.Posted{Chat: here, Message: p.Request.ID, At: time.Now()}
	if p.Request.Open() && p.Delivery.Purpose.IsPrompt() && !c.mark(p.Request.ID, true) {
		return posted, nil
	}
	return posted, c.print("\n", card.Text)
}

// Update prints how a request ended, since a terminal's earlier lines cannot be redrawn.
func (c *Console) Update(ctx context.Context, p store.Prompt) error {
	if !p.Delivery.Purpose.IsPrompt() || p.Request.IsNotice() {
		return nil
	}
	c.mark(p.Request.ID, p.Request.Open())
	return c.print("", c.services.Renderer.Status(ctx, p))
}

// mark reports whether that is a change.
func (c *Console) mark(request string, shown bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	changed := c.shown[request] != shown
	c.shown[request] = shown
	if !shown {
		delete(c.shown, request)
	}
	return changed
}

// print puts a bar before each line of an agent's text, so that none passes for elfbot's own.
func (c *Console) print(before string, text channels.Text) error {
	out := []string{before}
	for _, span := range text {
		if span.Style == channels.Block {
			span.Text = "  │ " + strings.ReplaceAll(span.Text, "\n", "\n  │ ")
		} else if !span.At.IsZero() {
			span.Text = localTime(span)
		}
		out = append(out, span.Text)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, err := fmt.Fprintln(c.out, strings.Join(out, "")); err != nil {
		return &gate.PermanentError{Cause: "the server's terminal cannot be written to: " + err.Error()}
	}
	return nil
}

// localTime gives a near deadline by the clock too, since a printed line does not count down.
func localTime(span channels.Span) string {
	if span.Style == channels.Deadline && time.Until(span.At) <= time.Hour {
		return span.Text + " (" + span.At.Local().Format(time.TimeOnly) + ")"
	}
	return span.At.Local().Format(time.DateTime)
}

// Listen prints the prompts that an earlier run left open, and then takes answers and commands until ctx ends.
func (c *Console) Listen(ctx context.Context) error {
	open, err := c.services.OpenPrompts(ctx, call.Console)
	if err != nil {
		return fmt.Errorf("listing the terminal's open prompts: %w", err)
	}
	for _, p := range open {
		if _, err := c.Post(ctx, p); err != nil {
			return err
		}
	}
	inbox := channels.NewInbox(ctx, c.services.Log)
	defer inbox.Wait()
	for lines := c.lines(); ; {
		select {
		case <-ctx.Done():
			return nil
		case m, more := <-lines:
			if !more {
				lines = nil
				continue
			}
			inbox.Go("", func(ctx context.Context) {
				if r := c.services.Receiver.Hear(ctx, m, channels.Format{}); r.Worth() {
					_ = c.print("", r.Text) // the next prompt reports a terminal that has gone
				}
			})
		}
	}
}

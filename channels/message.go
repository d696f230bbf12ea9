package channels

import (
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/reply"
)

// Message is something that a person typed, or a command that they picked.
// Channels pass on no edit, and none of elfbot's own messages.
type Message struct {
	ID      string // the same each time that the platform delivers it
	Chat    call.Chat
	From    call.Person   // empty unless these are a person's own fresh words, so for a forward, a bot or an anonymous sender
	Name    string        // what the platform calls them
	Text    string        // without mentions of the bot
	At      time.Time     // by the platform's clock
	Step    time.Duration // how far the platform may have rounded At down
	Private bool          // only the sender will see the response
	// StrayThread means that the platform may have made Chat's thread for this message alone.
	StrayThread bool
	Mentioned   bool // it names the bot
	Attachment  bool // it holds a picture, a voice message or a file, and Text is its caption

	ReplyTo       string      // the message that it replies to, if any
	ReplyToBot    bool        // that message is known to be elfbot's
	ReplyToPerson call.Person // who wrote that message, if a person did
	Quote         string      // the part of that message that the sender picked, if any
}

// typed says who wrote the message, and where and when.
func (m Message) typed() reply.Typed {
	t := reply.Typed{From: m.From, Thread: m.Chat.Thread, At: m.At, Step: m.Step, Seen: time.Now()}
	// At a terminal, a line is stamped as it is typed, with no delay in which the screen could have changed.
	if m.Chat.Platform != call.Console {
		t.Glance = time.Second
	}
	return t
}

// home is the chat that the sender means by "here".
func (m Message) home() call.Chat {
	if m.StrayThread {
		return m.Chat.Channel()
	}
	return m.Chat
}

// Tap is the press of a button.
type Tap struct {
	ID      string
	Chat    call.Chat
	Message string // empty if the platform does not say
	From    call.Person
	Name    string
	Data    string
}

// Response is what to tell the person. The zero Response is silence.
type Response struct {
	Text    Text
	Counted bool // the answer was taken, which the prompt will show, so Text need not be sent
	Limited bool // the person is over their limit, so Text must not be sent as a message

	// Whisper goes to the person in private, before Text. If it cannot, Otherwise replaces Text.
	Whisper, Otherwise Text
}

// Worth reports whether the response deserves a message of its own.
func (r Response) Worth() bool { return len(r.Text) > 0 && !r.Counted && !r.Limited }

// Deliver passes any Whisper to whisper, and returns what to say in the open.
func (r Response) Deliver(whisper func(Text) error) Text {
	if len(r.Whisper) > 0 && whisper(r.Whisper) != nil {
		return r.Otherwise
	}
	return r.Text
}

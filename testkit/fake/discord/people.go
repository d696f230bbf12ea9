package discord

import (
	"maps"
	"strings"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/fake/stage"
)

func (s *Server) userOf(who call.Person) object {
	return object{"id": who.ID(), "username": "person", "global_name": s.names[who]}
}

// Rename changes a person's display name.
func (s *Server) Rename(who call.Person, name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.names[who] = name
}

func (s *Server) roomOf(chat call.Chat) *room {
	if chat.Thread != "" {
		return s.rooms[chat.Thread]
	}
	return s.rooms[chat.ID]
}

// NewPerson makes a member of the server.
func (s *Server) NewPerson() call.Person {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := s.snowflake()
	s.members[id] = nil
	return call.PersonOn(call.Discord, id)
}

// NewRole makes a server role, and returns its id.
func (s *Server) NewRole() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := s.snowflake()
	s.roles = append(s.roles, id)
	return id
}

// SetRoles replaces a member's server roles.
func (s *Server) SetRoles(who call.Person, roles ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.members[who.ID()] = roles
}

// Leave takes someone out of the server.
func (s *Server) Leave(who call.Person) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.members, who.ID())
}

// NewChannel makes a channel, in a category.
func (s *Server) NewChannel(kind stage.Kind) call.Chat {
	s.mu.Lock()
	defer s.mu.Unlock()
	if kind == stage.Forum {
		return s.addRoom(forum, category).chat()
	}
	return s.addRoom(textChannel, category).chat()
}

// NewThread makes a thread, of which the bot is not told.
func (s *Server) NewThread(in call.Chat) call.Chat {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.addRoom(publicThread, in.ID).chat()
}

// DeleteThread removes a thread.
func (s *Server) DeleteThread(thread call.Chat) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.rooms, thread.Thread)
}

// Archive archives a thread.
func (s *Server) Archive(thread call.Chat) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.roomOf(thread).archived = true
}

// Deny lists permissions as withheld from the bot's role in a channel. Calls there are not refused for it.
func (s *Server) Deny(in call.Chat, permissions int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.roomOf(in).denied = permissions
}

// Direct is a person's direct conversation with the bot.
func (s *Server) Direct(who call.Person) call.Chat {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.directWith(who.ID()).chat()
}

// Type writes a message, and returns its id.
func (s *Server) Type(t stage.Typed) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t.Mention {
		t.Text = "<@" + BotID + "> " + t.Text
	}
	in, event := s.roomOf(t.Chat), "MESSAGE_CREATE"
	m := s.add(in, s.userOf(t.From), t.Text, time.Now().Add(t.Shift))
	if target := in.byID[t.ReplyTo]; target != nil {
		m["type"], m["referenced_message"] = 19, target
		m["message_reference"] = object{"type": 0, "channel_id": in.id, "message_id": t.ReplyTo}
	}
	switch t.Guise {
	case stage.Forwarded:
		m["flags"], m["message_reference"] = 1<<14, object{"type": 1, "channel_id": in.id, "message_id": t.ReplyTo}
	case stage.FromBot:
		m["author"].(object)["bot"] = true
		m["components"] = []object{{"type": 17, "components": []object{{"type": 10, "content": t.Text}}}}
	case stage.Anonymous:
		m["webhook_id"] = t.From.ID()
	case stage.Edited:
		m["edited_timestamp"], event = m["timestamp"], "MESSAGE_UPDATE"
	}
	id := m["id"].(string)
	s.deliver(id, func() { s.dispatchMessage(event, in, m) })
	return id
}

func (s *Server) deliver(id string, send func()) {
	s.events[id] = send
	for range s.Deliveries() {
		send()
	}
}

// Repeat delivers an earlier message or interaction once more.
func (s *Server) Repeat(event string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.events[event]()
}

func (s *Server) dispatchMessage(event string, in *room, m object) {
	s.dispatch(event, func(to *session) object {
		seen := censor(m, in, to.intents&messageContent != 0)
		if in.kind != direct {
			seen["guild_id"], seen["member"] = GuildID, object{"roles": []string{}}
		}
		return seen
	})
}

// censor is a copy of the message as the bot may see it, with or without the intent.
func censor(m object, in *room, intent bool) object {
	seen := maps.Clone(m)
	byBot := func(m any) bool {
		message, _ := m.(object)
		return message != nil && message["author"].(object)["id"] == BotID
	}
	if !intent && in.kind != direct && !byBot(m) && !byBot(m["referenced_message"]) && !strings.Contains(m["content"].(string), "<@"+BotID+">") {
		seen["content"] = ""
	}
	return seen
}

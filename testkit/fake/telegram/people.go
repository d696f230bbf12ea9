package telegram

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/fake/stage"
)

type tap struct{ chat call.Chat }

func number(id string) int64 {
	n, _ := strconv.ParseInt(id, 10, 64)
	return n
}

func (s *Server) userOf(who call.Person) object {
	return object{"id": number(who.ID()), "is_bot": false, "first_name": cmp.Or(s.names[who], "Person")}
}

// Rename changes a person's name.
func (s *Server) Rename(who call.Person, name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.names[who] = name
}

// Leave takes someone out of every group, each of which shows a notice of it.
func (s *Server) Leave(who call.Person) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.left[who] = true
	for _, r := range s.chats {
		if r.kind != "private" {
			notice, _ := s.add(r, 0, s.userOf(who), time.Now())
			notice["left_chat_member"] = s.userOf(who)
			s.push("message", notice)
		}
	}
}

// NewPerson makes a user whom the bot can mention.
func (s *Server) NewPerson() call.Person {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.next++
	id := 6_000_000_000 + s.next
	s.users[id] = true
	return call.PersonOn(call.Telegram, text(id))
}

func (s *Server) addRoom(id int64, kind string) *room {
	r := &room{id: id, kind: kind, topics: map[int64]bool{}, messages: map[string]object{}}
	s.chats[text(id)] = r
	return r
}

func (s *Server) addGroup() *room {
	s.next++
	return s.addRoom(-1_001_000_000_000-s.next, "supergroup")
}

// NewChannel makes a group with the bot in it.
func (s *Server) NewChannel(kind stage.Kind) call.Chat {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.addGroup()
	r.forum = kind != stage.Plain
	return r.chat(0)
}

// NewThread makes a topic.
func (s *Server) NewThread(in call.Chat) call.Chat {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.chats[in.ID]
	return r.chat(s.addTopic(r, object{"id": 1, "is_bot": false, "first_name": "Owner"}))
}

// DeleteThread removes a topic.
func (s *Server) DeleteThread(topic call.Chat) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.chats[topic.ID].topics, number(topic.Thread))
}

// Direct is a person's private chat with the bot, which they now open.
func (s *Server) Direct(who call.Person) call.Chat {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.chats[who.ID()]; r != nil {
		return r.chat(0)
	}
	return s.addRoom(number(who.ID()), "private").chat(0)
}

// Upgrade turns a group into a supergroup with a new id. Unless announced, the bot learns it only when it next writes there.
func (s *Server) Upgrade(group call.Chat, announced bool) call.Chat {
	s.mu.Lock()
	defer s.mu.Unlock()
	from, to := s.chats[group.ID], s.addGroup()
	from.movedTo = to.id
	if announced {
		last, _ := s.add(from, 0, botUser(), time.Now())
		first, _ := s.add(to, 0, botUser(), time.Now())
		last["migrate_to_chat_id"], first["migrate_from_chat_id"] = to.id, from.id
		s.push("message", last)
		s.push("message", first)
	}
	return to.chat(0)
}

// Type writes a message, and returns its id. Privacy mode may keep it from the bot.
func (s *Server) Type(t stage.Typed) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	r, topic := s.chats[t.Chat.ID], number(t.Chat.Thread)
	m, id := s.add(r, topic, s.userOf(t.From), time.Now().Add(t.Shift))
	m["text"] = t.Text
	if t.Mention {
		m["text"] = "@" + strings.ToLower(Username) + " " + t.Text
		m["entities"] = []object{{"type": "mention", "offset": 0, "length": len(Username) + 1}}
	}
	if target := r.messages[t.ReplyTo]; target != nil {
		shallow := maps.Clone(target)
		delete(shallow, "reply_to_message")
		m["reply_to_message"] = shallow
		if topic == 0 && r.kind == "supergroup" {
			m["message_thread_id"] = target["message_id"]
		}
	} else if topic != 0 {
		m["reply_to_message"] = r.messages[t.Chat.Thread]
	}
	kind := disguise(m, t.Guise)
	_, toBot := s.Find(t.Chat, t.ReplyTo)
	command, _, _ := strings.Cut(t.Text, " ")
	if !s.Deaf || r.forum || r.kind == "private" || toBot || !t.Mention && strings.HasPrefix(command, "/") && strings.HasSuffix(command, "@"+Username) {
		s.deliver(id, kind, m)
	}
	return id
}

func disguise(m object, guise stage.Guise) (kind string) {
	switch guise {
	case stage.Forwarded:
		m["forward_origin"] = object{"type": "hidden_user", "date": m["date"], "sender_user_name": "Someone"}
	case stage.Quoted:
		m["entities"] = []object{{"type": "blockquote", "offset": 0, "length": len(m["text"].(string))}}
	case stage.Collapsed:
		m["entities"] = []object{{"type": "expandable_blockquote", "offset": 0, "length": len(m["text"].(string))}}
	case stage.FromBot:
		m["from"].(object)["is_bot"] = true
	case stage.Anonymous:
		m["sender_chat"] = m["chat"]
	case stage.Edited:
		m["edit_date"] = m["date"]
		return "edited_message"
	}
	return "message"
}

func (s *Server) deliver(id, kind string, body object) {
	s.events[id] = object{kind: body}
	for range s.Deliveries() {
		s.push(kind, body)
	}
}

// Repeat delivers an earlier message or tap once more.
func (s *Server) Repeat(event string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for kind, body := range s.events[event] {
		s.push(kind, body.(object))
	}
}

// Command sends a command as the menu does, and returns its id.
func (s *Server) Command(who call.Person, chat call.Chat, name string, args ...string) string {
	return s.Type(stage.Typed{From: who, Chat: chat, Text: strings.Join(append([]string{"/" + name + "@" + Username}, args...), " ")})
}

// Press sends a button's data from a message, whether or not it has such a button, and returns the tap's id.
func (s *Server) Press(who call.Person, on stage.Message, data string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.next++
	id := "tap" + text(s.next)
	s.taps[id] = &tap{chat: on.Chat}
	s.deliver(id, "callback_query", object{"id": id, "from": s.userOf(who), "message": s.chats[on.Chat.ID].messages[on.ID], "chat_instance": on.Chat.ID, "data": data})
	return id
}

// Menu lists the registered commands.
func (s *Server) Menu() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.commands)
}

// Listening reports whether the bot has polled.
func (s *Server) Listening() bool { return len(s.Calls(stage.Listen)) > 0 }

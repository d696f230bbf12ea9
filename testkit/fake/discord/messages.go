package discord

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/fake/stage"
)

// Types of channel.
const (
	textChannel  = 0
	direct       = 1
	publicThread = 11
	forum        = 15
)

const category = "900000000000000004"

// room is a channel, a thread or a direct conversation.
type room struct {
	id, parent string
	kind       int
	with       string // the person, in a direct conversation
	archived   bool
	denied     int64 // permissions that the bot lacks here
	messages   []object
	byID       map[string]object
	sent       map[stage.Op]*stage.Window
}

func (s *Server) addRoom(kind int, parent string) *room {
	r := &room{id: s.snowflake(), kind: kind, parent: parent, byID: map[string]object{}, sent: map[stage.Op]*stage.Window{stage.Send: {}, stage.Edit: {}}}
	s.rooms[r.id] = r
	return r
}

func (r *room) json() object {
	if r.kind == direct {
		return object{"id": r.id, "type": r.kind}
	}
	described := object{
		"id": r.id, "type": r.kind, "guild_id": GuildID, "parent_id": r.parent,
		"permission_overwrites": []object{{"id": BotRole, "type": 0, "allow": "0", "deny": strconv.FormatInt(r.denied, 10)}},
	}
	if r.kind == forum {
		described["flags"] = 1 << 4 // a post needs a tag
		described["available_tags"] = []object{{"id": "71", "name": "staff", "moderated": true}, {"id": openTag, "name": "misc", "moderated": false}}
	}
	return described
}

// openTag is the one tag of a forum that the bot may apply.
const openTag = "72"

func (r *room) chat() call.Chat {
	if r.kind == publicThread {
		return call.Chat{Platform: call.Discord, ID: r.parent, Thread: r.id}
	}
	return call.Chat{Platform: call.Discord, ID: r.id}
}

func (s *Server) add(r *room, author object, content string, at time.Time) object {
	id := s.snowflake()
	m := object{
		"id": id, "channel_id": r.id, "type": 0, "author": author, "content": content,
		"timestamp": at.UTC().Format("2006-01-02T15:04:05.000000-07:00"), "edited_timestamp": nil,
	}
	r.messages, r.byID[id], r.archived = append(r.messages, m), m, false
	return m
}

var unknownChannel = refuse(http.StatusNotFound, 10003, "Unknown Channel")

// payload is a message as the bot sends it.
type payload struct {
	Content  string `json:"content"`
	Flags    int    `json:"flags"`
	Mentions *struct {
		Parse []string `json:"parse"`
		Users []string `json:"users"`
		Roles []string `json:"roles"`
	} `json:"allowed_mentions"`
	Rows *[]struct {
		Buttons []struct {
			Label string `json:"label"`
			ID    string `json:"custom_id"`
		} `json:"components"`
	} `json:"components"`
	Nonce     string `json:"nonce"`
	Enforce   bool   `json:"enforce_nonce"`
	Reference struct {
		Message string `json:"message_id"`
	} `json:"message_reference"`
}

var (
	fenced      = regexp.MustCompile("(?s)```(?:[a-z]*\n)?(.*?)\n?```")
	userMention = regexp.MustCompile(`<@!?(\d+)>`)
	massMention = regexp.MustCompile(`@everyone|@here|<@&\d+>`)
)

// read checks a payload against Discord's limits, and says how it looks.
func (p payload) read() (m stage.Message, problem string) {
	if n := utf8.RuneCountInString(p.Content); n == 0 || n > 2000 || len(p.Nonce) > 25 {
		return m, fmt.Sprintf("content of %d characters, nonce of %d", n, len(p.Nonce))
	}
	m = stage.Message{Text: p.Content, Previews: p.Flags&4 == 0 && strings.Contains(p.Content, "://"), Private: p.Flags&64 != 0, Answers: p.Reference.Message}
	for _, block := range fenced.FindAllStringSubmatch(p.Content, -1) {
		m.Blocks = append(m.Blocks, strings.ReplaceAll(block[1], "\u200b", ""))
	}
	parses := func(kind string) bool { return p.Mentions == nil || slices.Contains(p.Mentions.Parse, kind) }
	for _, mention := range userMention.FindAllStringSubmatch(p.Content, -1) {
		who := call.PersonOn(call.Discord, mention[1])
		if (parses("users") || slices.Contains(p.Mentions.Users, mention[1])) && !slices.Contains(m.Pings, who) {
			m.Pings = append(m.Pings, who)
		}
	}
	if massMention.MatchString(p.Content) && (parses("everyone") || parses("roles")) {
		m.Pings = append(m.Pings, "everyone")
	}
	for i := 0; p.Mentions != nil && i < len(p.Mentions.Roles); i++ {
		if id := p.Mentions.Roles[i]; strings.Contains(p.Content, "<@&"+id+">") {
			m.Pings = append(m.Pings, call.Person("role:"+id))
		}
	}
	if p.Rows == nil {
		return m, ""
	}
	for _, row := range *p.Rows {
		for _, b := range row.Buttons {
			repeated := slices.ContainsFunc(m.Buttons, func(other stage.Button) bool { return other.Data == b.ID })
			if n := utf8.RuneCountInString(b.Label); n == 0 || n > 80 || b.ID == "" || len(b.ID) > 100 || repeated || len(row.Buttons) > 5 {
				return m, fmt.Sprintf("bad button %q", b)
			}
			m.Buttons = append(m.Buttons, stage.Button{Label: b.Label, Data: b.ID})
		}
	}
	return m, ""
}

// write reads a request to write in a channel, and passes it to apply unless it is refused.
func (s *Server) write(r request, op stage.Op, apply func(*room, payload, stage.Message) answer) answer {
	in := s.rooms[r.PathValue("channel_id")]
	var p payload
	if in == nil {
		return unknownChannel
	} else if err := json.Unmarshal(r.body, &p); err != nil {
		return s.invalid(err.Error())
	}
	m, problem := p.read()
	if problem != "" {
		return s.invalid(problem)
	}
	if s.Unlimited {
		return apply(in, p, m)
	}
	const most, per = 5, 5 * time.Second
	window := in.sent[op]
	if wait := window.Take(most, per); wait > 0 {
		return tooMany(wait)
	}
	a := apply(in, p, m)
	a.header = map[string]string{
		"X-RateLimit-Limit": fmt.Sprint(most), "X-RateLimit-Remaining": fmt.Sprint(most - len(*window)),
		"X-RateLimit-Reset-After": fmt.Sprintf("%.3f", (per - time.Since((*window)[0])).Seconds()),
	}
	return a
}

func (s *Server) createMessage(r request) answer {
	return s.write(r, stage.Send, func(in *room, p payload, m stage.Message) answer {
		if earlier := s.nonces[p.Nonce]; earlier != nil && p.Enforce {
			return ok(earlier)
		}
		if in.kind == forum {
			return refuse(http.StatusBadRequest, 40058, "Cannot send a message in a forum channel")
		}
		stored := s.add(in, botUser(), p.Content, time.Now())
		if p.Nonce != "" {
			s.nonces[p.Nonce] = stored
		}
		m.ID, m.Chat, m.File = stored["id"].(string), in.chat(), r.file
		s.dispatchMessage("MESSAGE_CREATE", in, stored)
		s.Show(m)
		return ok(stored)
	})
}

func (s *Server) editMessage(r request) answer {
	return s.write(r, stage.Edit, func(in *room, p payload, m stage.Message) answer {
		old, found := s.Find(in.chat(), r.PathValue("message_id"))
		switch {
		case !found || old.Chat != in.chat():
			return refuse(http.StatusNotFound, 10008, "Unknown Message")
		case in.archived:
			return refuse(http.StatusBadRequest, 50083, "Thread is archived")
		case p.Rows != nil:
			old.Buttons = m.Buttons
		}
		old.Text, old.Blocks, old.Pings = m.Text, m.Blocks, append(slices.Clip(old.Pings), m.Pings...)
		old.Edits++
		s.Show(old)
		return ok(in.byID[old.ID])
	})
}

func (s *Server) listMessages(r request) answer {
	in := s.rooms[r.PathValue("channel_id")]
	if in == nil {
		return unknownChannel
	}
	limit, _ := strconv.Atoi(r.FormValue("limit"))
	if limit < 1 || limit > 100 {
		return s.invalid("limit")
	}
	var page []object
	from := 0
	if r.FormValue("after") == "" {
		from = max(0, len(in.messages)-limit) // the latest
	}
	for _, m := range in.messages[from:] {
		if m["id"].(string) > r.FormValue("after") && len(page) < limit {
			page = append(page, censor(m, in, !s.Deaf))
		}
	}
	slices.Reverse(page)
	return ok(page)
}

func (s *Server) getChannel(r request) answer {
	if in := s.rooms[r.PathValue("channel_id")]; in != nil {
		return ok(in.json())
	}
	return unknownChannel
}

func (s *Server) editChannel(r request) answer {
	if in := s.rooms[r.PathValue("channel_id")]; in != nil && strings.Contains(string(r.body), `"archived":false`) {
		in.archived = false
	}
	return s.getChannel(r)
}

func (s *Server) createThread(r request) answer {
	var body struct {
		Name    string   `json:"name"`
		Type    int      `json:"type"`
		Message *payload `json:"message"`
		Tags    []string `json:"applied_tags"`
	}
	in := s.rooms[r.PathValue("channel_id")]
	switch {
	case in == nil:
		return unknownChannel
	case json.Unmarshal(r.body, &body) != nil || body.Name == "" || utf8.RuneCountInString(body.Name) > 100:
		return s.invalid("thread name")
	case in.kind == forum && body.Message == nil:
		return s.invalid("a forum's thread needs a first message")
	case in.kind == forum && !slices.Equal(body.Tags, []string{openTag}):
		return refuse(http.StatusBadRequest, 40067, "A tag is required to create a forum post in this channel")
	case in.kind != forum && (in.kind != textChannel || body.Type != publicThread):
		return s.invalid("the thread would be private, or its channel has none")
	}
	thread := s.addRoom(publicThread, in.id)
	s.dispatch("THREAD_CREATE", func(*session) object { return thread.json() })
	return answer{status: http.StatusCreated, body: thread.json()}
}

func (s *Server) createDirect(r request) answer {
	var body struct {
		With string `json:"recipient_id"`
	}
	if json.Unmarshal(r.body, &body) != nil {
		return s.invalid("recipient_id")
	}
	return ok(s.directWith(body.With).json())
}

func (s *Server) directWith(person string) *room {
	for _, r := range s.rooms {
		if r.with == person {
			return r
		}
	}
	r := s.addRoom(direct, "")
	r.with = person
	return r
}

package discord

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/fake/stage"
)

type interaction struct {
	id       string
	chat     call.Chat
	at       time.Time
	tap      bool
	typing   bool // it asks for suggestions
	answered bool
	private  bool // as the first response fixed it
}

var unknownInteraction = refuse(http.StatusNotFound, 10062, "Unknown interaction")

func (s *Server) interact(who call.Person, in *room, body object) string {
	id := s.snowflake()
	s.interactions["token-"+id] = &interaction{id: id, chat: in.chat(), at: time.Now(), tap: body["type"] == 3, typing: body["type"] == 4}
	body["id"], body["token"], body["application_id"], body["channel_id"], body["channel"] = id, "token-"+id, BotID, in.id, in.json()
	if in.kind == direct {
		body["user"] = s.userOf(who)
	} else {
		body["guild_id"], body["member"] = GuildID, object{"user": s.userOf(who), "roles": s.members[who.ID()], "permissions": "0"}
	}
	s.deliver(id, func() { s.dispatch("INTERACTION_CREATE", func(*session) object { return body }) })
	return id
}

func (s *Server) callback(r request) answer {
	var body struct {
		Type int     `json:"type"`
		Data payload `json:"data"`
	}
	i := s.interactions[r.PathValue("interaction_token")]
	switch {
	case i != nil && i.answered:
		return refuse(http.StatusBadRequest, 40060, "Interaction has already been acknowledged.")
	case i == nil || time.Since(i.at) > 3*time.Second:
		return unknownInteraction
	case i.typing:
		return s.suggest(i, r.body)
	case json.Unmarshal(r.body, &body) != nil || body.Type < 4 || body.Type > 6 || body.Type == 6 && !i.tap:
		return s.invalid("interaction response type")
	}
	i.answered, i.private = true, body.Data.Flags&64 != 0
	if body.Type == 4 {
		s.respond(i, body.Data)
	}
	s.Acknowledge(i.id)
	return answer{status: http.StatusNoContent}
}

type choice struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

func validChoices(list []choice) bool {
	return len(list) <= 25 && !slices.ContainsFunc(list, func(c choice) bool {
		return c.Name == "" || utf8.RuneCountInString(c.Name) > 100 || utf8.RuneCountInString(c.Value) > 100
	})
}

// suggest shows suggestions as a private message, with a button for each.
func (s *Server) suggest(i *interaction, raw []byte) answer {
	var body struct {
		Type int `json:"type"`
		Data *struct {
			Choices []choice `json:"choices"`
		} `json:"data"`
	}
	if json.Unmarshal(raw, &body) != nil || body.Type != 8 || body.Data == nil || !validChoices(body.Data.Choices) {
		return s.invalid("autocomplete result")
	}
	i.answered = true
	m := stage.Message{ID: s.snowflake(), Chat: i.chat, Answers: i.id, Private: true}
	for _, c := range body.Data.Choices {
		m.Buttons = append(m.Buttons, stage.Button{Label: c.Name, Data: c.Value})
	}
	s.Show(m)
	return answer{status: http.StatusNoContent}
}

// Complete starts to type a command's option, and returns the interaction's id. The option must have been registered for that.
func (s *Server) Complete(who call.Person, chat call.Chat, name, option, typed string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.ContainsFunc(s.commands, func(c command) bool {
		return c.Name == name && slices.ContainsFunc(c.Options, func(o command) bool { return o.Name == option && o.Autocomplete })
	}) {
		s.Violation("/%s has no option %s that completes", name, option)
	}
	options := []object{{"name": option, "type": 3, "value": typed, "focused": true}}
	return s.interact(who, s.roomOf(chat), object{"type": 4, "data": object{"id": BotID, "name": name, "type": 1, "options": options}})
}

func (s *Server) followUp(r request) answer {
	var p payload
	i := s.interactions[r.PathValue("webhook_token")]
	if i == nil || !i.answered || r.PathValue("webhook_id") != BotID {
		return refuse(http.StatusNotFound, 10015, "Unknown Webhook")
	} else if err := json.Unmarshal(r.body, &p); err != nil {
		return s.invalid(err.Error())
	}
	if r.Method == http.MethodPatch && i.private {
		p.Flags |= 64
	}
	return s.respond(i, p)
}

func (s *Server) respond(i *interaction, p payload) answer {
	m, problem := p.read()
	if problem != "" {
		return s.invalid(problem)
	}
	m.ID, m.Chat, m.Answers = s.snowflake(), i.chat, i.id
	s.Show(m)
	return ok(object{"id": m.ID})
}

type command struct {
	Name         string            `json:"name"`
	Description  string            `json:"description"`
	Descriptions map[string]string `json:"description_localizations"`
	Type         int               `json:"type"`
	Required     bool              `json:"required"`
	Options      []command         `json:"options"`
	Choices      []choice          `json:"choices"`
	Autocomplete bool              `json:"autocomplete"`
}

var commandName = regexp.MustCompile(`^[-_a-z0-9]{1,32}$`)

func valid(list []command) bool {
	for i, c := range list {
		n := utf8.RuneCountInString(c.Description)
		if !commandName.MatchString(c.Name) || n < 1 || n > 100 || !valid(c.Options) || i > 0 && c.Required && !list[i-1].Required {
			return false
		}
		for language, text := range c.Descriptions {
			if n := utf8.RuneCountInString(text); n < 1 || n > 100 || !slices.Contains([]string{"en-US", "en-GB", "ru", "zh-CN", "zh-TW", "ja"}, language) {
				return false
			}
		}
		if !validChoices(c.Choices) || c.Autocomplete && len(c.Choices) > 0 {
			return false
		}
	}
	return true
}

func (s *Server) setCommands(r request) answer {
	var list []command
	if json.Unmarshal(r.body, &list) != nil || !valid(list) || r.PathValue("application_id") != BotID {
		return s.invalid("commands")
	}
	s.commands = list
	s.Acknowledge("menu")
	return ok([]object{})
}

// Described lists the descriptions of the commands and their options, as someone whose app is in that language sees them.
func (s *Server) Described(_ call.Chat, language string) (texts []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.commands {
		for _, c := range append([]command{c}, c.Options...) {
			texts = append(texts, cmp.Or(c.Descriptions[language], c.Description))
		}
	}
	return texts
}

// Menu lists the registered commands.
func (s *Server) Menu() (names []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.commands {
		names = append(names, c.Name)
	}
	return names
}

// Command uses a slash command, and returns the interaction's id. One that is not registered is typed after a mention.
func (s *Server) Command(who call.Person, chat call.Chat, name string, args ...string) string {
	s.mu.Lock()
	i := slices.IndexFunc(s.commands, func(c command) bool { return c.Name == name && len(args) <= len(c.Options) })
	if i < 0 {
		s.mu.Unlock()
		text := "/" + name
		for _, arg := range args {
			text += " " + arg
		}
		return s.Type(stage.Typed{From: who, Chat: chat, Text: text, Mention: true})
	}
	defer s.mu.Unlock()
	var options []object
	for n, arg := range args {
		option := s.commands[i].Options[n]
		options = append(options, object{"name": option.Name, "type": option.Type, "value": arg})
	}
	slices.Reverse(options) // people fill them in in any order
	return s.interact(who, s.roomOf(chat), object{"type": 2, "data": object{"id": BotID, "name": name, "type": 1, "options": options}})
}

// Press sends a button's data from a message, whether or not it has such a button, and returns the interaction's id.
func (s *Server) Press(who call.Person, on stage.Message, data string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	in := s.roomOf(on.Chat)
	return s.interact(who, in, object{"type": 3, "message": in.byID[on.ID], "data": object{"custom_id": data, "component_type": 2}})
}

package telegram

import (
	"fmt"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/fake/stage"
)

// room is a group or a private chat.
type room struct {
	id       int64
	kind     string
	forum    bool // and the bot is an admin that manages its topics
	topics   map[int64]bool
	movedTo  int64
	messages map[string]object
	sent     stage.Window
}

func (r *room) json() object { return object{"id": r.id, "type": r.kind, "is_forum": r.forum} }

func (r *room) chat(topic int64) call.Chat {
	chat := call.Chat{Platform: call.Telegram, ID: text(r.id)}
	if topic != 0 {
		chat.Thread = text(topic)
	}
	return chat
}

func text(id int64) string { return strconv.FormatInt(id, 10) }

func botUser() object {
	return object{"id": botID, "is_bot": true, "first_name": "elfbot", "username": Username}
}

// add stores a message, and returns it with its id.
func (s *Server) add(r *room, topic int64, from object, at time.Time) (object, string) {
	s.next++
	m := object{"message_id": s.next, "chat": r.json(), "from": from, "date": at.Unix()}
	if topic != 0 {
		m["message_thread_id"], m["is_topic_message"] = topic, true
	}
	r.messages[text(s.next)] = m
	return m, text(s.next)
}

func (s *Server) room(f form) (*room, *refusal) {
	r := s.chats[f["chat_id"]]
	switch {
	case r == nil && s.users[f.number("chat_id")]:
		return nil, &refusal{code: http.StatusForbidden, description: "Forbidden: bot can't initiate conversation with a user"}
	case r == nil:
		return nil, badRequest("chat not found")
	case r.movedTo != 0:
		refused := badRequest("group chat was upgraded to a supergroup chat")
		refused.parameters = object{"migrate_to_chat_id": r.movedTo}
		return nil, refused
	}
	return r, nil
}

// write finds where a message may go, and counts it against the limits.
func (s *Server) write(f form) (*room, int64, *refusal) {
	r, refused := s.room(f)
	if refused != nil {
		return nil, 0, refused
	}
	topic := f.number("message_thread_id")
	if topic != 0 && !r.topics[topic] {
		return nil, 0, badRequest("message thread not found")
	}
	most := 20
	if r.kind == "private" {
		most = 60
	}
	if wait := r.sent.Take(most, time.Minute); wait > 0 && !s.Unlimited {
		return nil, 0, tooMany(wait)
	}
	return r, topic, nil
}

var (
	unfurls    = regexp.MustCompile(`https?://`)
	dateFormat = regexp.MustCompile(`^(r|w?[dD]?[tT]?)$`)
)

// read checks a message's text, entities and buttons, and says how they look.
func (s *Server) read(f form) (m stage.Message, _ *refusal) {
	var entities []struct {
		Type     string `json:"type"`
		Offset   int    `json:"offset"`
		Length   int    `json:"length"`
		UnixTime int64  `json:"unix_time"`
		Format   string `json:"date_time_format"`
		User     struct {
			ID int64 `json:"id"`
		} `json:"user"`
	}
	units := utf16.Encode([]rune(f["text"]))
	switch m.Text = f["text"]; {
	case strings.TrimSpace(m.Text) == "" || !utf8.ValidString(m.Text):
		return m, s.invalid("message text is empty")
	case len(units) > 4096:
		return m, s.invalid("message is too long")
	case f["parse_mode"] != "":
		return m, s.invalid("this fake reads entities, not a parse mode")
	case f["entities"] != "" && json.Unmarshal([]byte(f["entities"]), &entities) != nil || len(entities) > 100:
		return m, s.invalid("can't parse entities")
	}
	bare := slices.Clone(units)
	for _, e := range entities {
		if e.Offset < 0 || e.Length <= 0 || e.Offset+e.Length > len(units) {
			return m, s.invalid("can't parse entities: one lies outside the text")
		}
		switch e.Type {
		case "pre":
			m.Blocks = append(m.Blocks, string(utf16.Decode(units[e.Offset:e.Offset+e.Length])))
			fallthrough
		case "code":
			clear(bare[e.Offset : e.Offset+e.Length])
		case "date_time":
			if e.UnixTime <= 0 || !dateFormat.MatchString(e.Format) {
				return m, s.invalid("can't parse entities: a date is not valid")
			}
		case "text_mention":
			if !s.users[e.User.ID] {
				return m, badRequest("user not found")
			}
			m.Pings = append(m.Pings, call.PersonOn(call.Telegram, text(e.User.ID)))
		}
	}
	if slices.Contains(bare, '@') {
		m.Pings = append(m.Pings, "everyone")
	}
	m.Previews = unfurls.MatchString(m.Text) && !strings.Contains(f["link_preview_options"], `"is_disabled":true`)
	var refused *refusal
	m.Buttons, refused = s.buttons(f["reply_markup"])
	return m, refused
}

func (s *Server) buttons(raw string) (buttons []stage.Button, _ *refusal) {
	var markup struct {
		Rows [][]struct {
			Text string `json:"text"`
			Data string `json:"callback_data"`
		} `json:"inline_keyboard"`
	}
	if raw != "" && (json.Unmarshal([]byte(raw), &markup) != nil || markup.Rows == nil) {
		return nil, s.invalid("can't parse reply keyboard markup JSON object")
	}
	for _, key := range slices.Concat(markup.Rows...) {
		if key.Text == "" || key.Data == "" || len(key.Data) > 64 {
			return nil, s.invalid("BUTTON_DATA_INVALID")
		}
		buttons = append(buttons, stage.Button{Label: key.Text, Data: key.Data})
	}
	return buttons, nil
}

func (s *Server) sendMessage(f form) (any, *refusal) {
	m, refused := s.read(f)
	if refused != nil {
		return nil, refused
	}
	return s.post(f, m)
}

func (s *Server) sendDocument(f form) (any, *refusal) {
	if f["document"] == "" {
		return nil, s.invalid("file must be non-empty")
	}
	return s.post(f, stage.Message{File: f["document"]})
}

func (s *Server) post(f form, m stage.Message) (any, *refusal) {
	r, topic, refused := s.write(f)
	if refused != nil {
		return nil, refused
	}
	var reply struct {
		To       int64 `json:"message_id"`
		Optional bool  `json:"allow_sending_without_reply"`
	}
	if json.Unmarshal([]byte(f["reply_parameters"]), &reply) == nil {
		m.Answers = text(reply.To)
		if r.messages[m.Answers] == nil && !reply.Optional {
			return nil, badRequest("message to be replied not found")
		}
	}
	stored, id := s.add(r, topic, botUser(), time.Now())
	stored["text"], m.ID, m.Chat = m.Text, id, r.chat(topic)
	s.Show(m)
	return stored, nil
}

func (s *Server) editMessageText(f form) (any, *refusal) {
	m, refused := s.read(f)
	if refused != nil {
		return nil, refused
	}
	r, _, refused := s.write(f)
	if refused != nil {
		return nil, refused
	}
	old, ok := s.Find(r.chat(0), f["message_id"])
	if !ok {
		return nil, badRequest("message to edit not found")
	}
	if old.Text == m.Text && reflect.DeepEqual(old.Buttons, m.Buttons) {
		return nil, badRequest("message is not modified: specified new message content and reply markup are exactly the same")
	}
	old.Text, old.Blocks, old.Buttons, old.Previews = m.Text, m.Blocks, m.Buttons, m.Previews
	old.Edits++
	s.Show(old)
	return r.messages[old.ID], nil
}

func (s *Server) answerCallbackQuery(f form) (any, *refusal) {
	id := f["callback_query_id"]
	if len(utf16.Encode([]rune(f["text"]))) > 200 {
		return nil, s.invalid("MESSAGE_TOO_LONG")
	}
	pressed := s.taps[id]
	if pressed == nil {
		return nil, badRequest("query is too old and response timeout expired or query ID is invalid")
	}
	delete(s.taps, id)
	if f["text"] != "" {
		s.Show(stage.Message{ID: id, Chat: pressed.chat, Text: f["text"], Answers: id, Private: true})
	}
	s.Acknowledge(id)
	return true, nil
}

func (s *Server) createForumTopic(f form) (any, *refusal) {
	r, _, refused := s.write(f)
	switch n := utf8.RuneCountInString(f["name"]); {
	case refused != nil:
		return nil, refused
	case !r.forum:
		return nil, badRequest("the chat is not a forum")
	case n < 1 || n > 128:
		return nil, s.invalid("TOPIC_TITLE_EMPTY")
	}
	return object{"message_thread_id": s.addTopic(r, botUser()), "name": f["name"], "icon_color": 7322096}, nil
}

func (s *Server) addTopic(r *room, by object) int64 {
	notice, _ := s.add(r, s.next+1, by, time.Now())
	notice["forum_topic_created"] = object{"name": "topic", "icon_color": 7322096}
	r.topics[s.next] = true
	return s.next
}

func (s *Server) getMe(form) (any, *refusal) {
	me := botUser()
	me["can_read_all_group_messages"] = !s.Deaf
	return me, nil
}

func (s *Server) getChat(f form) (any, *refusal) {
	r, refused := s.room(f)
	if refused != nil {
		return nil, refused
	}
	return r.json(), nil
}

func (s *Server) getChatMember(f form) (any, *refusal) {
	r, refused := s.room(f)
	if who := call.PersonOn(call.Telegram, f["user_id"]); refused == nil && f["user_id"] != fmt.Sprint(botUser()["id"]) {
		if s.left[who] || !s.users[number(who.ID())] {
			return object{"status": "left", "user": s.userOf(who)}, nil
		}
		return object{"status": "member", "user": s.userOf(who)}, nil
	}
	if refused == nil && r.forum {
		return object{"status": "administrator", "user": botUser(), "can_manage_topics": true}, nil
	}
	return object{"status": "member", "user": botUser()}, refused
}

func (s *Server) getWebhookInfo(form) (any, *refusal) {
	return object{"url": s.webhook, "pending_update_count": len(s.updates)}, nil
}

var commandName = regexp.MustCompile(`^[a-z0-9_]{1,32}$`)

func (s *Server) setMyCommands(f form) (any, *refusal) {
	var list []struct {
		Command     string `json:"command"`
		Description string `json:"description"`
	}
	if json.Unmarshal([]byte(f["commands"]), &list) != nil || len(list) > 100 {
		return nil, s.invalid("BOT_COMMANDS_TOO_MUCH")
	}
	var scope struct {
		Type string `json:"type"`
		Chat string `json:"chat_id"`
	}
	if f["scope"] != "" && (json.Unmarshal([]byte(f["scope"]), &scope) != nil || scope.Type != "chat" || s.chats[scope.Chat] == nil) {
		return nil, s.invalid("can't parse BotCommandScope")
	}
	if n := len(f["language_code"]); n != 0 && n != 2 {
		return nil, s.invalid("invalid language code specified")
	}
	var names, descriptions []string
	for _, c := range list {
		if n := utf8.RuneCountInString(c.Description); !commandName.MatchString(c.Command) || n < 1 || n > 256 {
			return nil, s.invalid("BOT_COMMAND_INVALID")
		}
		names, descriptions = append(names, c.Command), append(descriptions, c.Description)
	}
	if s.menus == nil {
		s.menus = map[[2]string][]string{}
	}
	s.menus[[2]string{scope.Chat, f["language_code"]}] = descriptions
	if scope.Chat == "" && f["language_code"] == "" {
		s.commands = names
		s.Acknowledge("menu")
	}
	return true, nil
}

// Described lists the commands' descriptions, as someone whose app is in that language sees them in a chat.
func (s *Server) Described(chat call.Chat, language string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, key := range [][2]string{{chat.ID, language}, {chat.ID, ""}, {"", language}} {
		if menu := s.menus[key]; menu != nil {
			return menu
		}
	}
	return s.menus[[2]string{}]
}

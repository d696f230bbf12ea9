package telegram

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"mime/multipart"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/go-telegram/bot"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/channels"
	"github.com/elfbot/elfbot/gate"
)

var errToken = &gate.PermanentError{Cause: "Telegram refused the bot's token; set ELFBOT_TELEGRAM_TOKEN to the one that @BotFather gives"}

// moved says that a group has become a supergroup.
type moved struct{ to call.Chat }

func (e *moved) Error() string { return "the group has become the supergroup " + e.to.String() }

// fixes maps parts of Telegram's descriptions, which are all that tells its errors apart, to advice.
var fixes = [][2]string{
	{"chat not found", "check the id in ELFBOT_CHATS, and add the bot to that chat"},
	{"kicked", "add the bot to the group again"},
	{"not a member", "add the bot to the group"},
	{"blocked by the user", "unblock the bot"},
	{"initiate conversation", "open a chat with the bot and press Start"},
	{"thread not found", "check the topic's id"},
	{"TOPIC_CLOSED", "reopen the topic"},
	{"rights", "let the bot send messages and files in that chat"},
}

// explain sorts the library's errors into those to wait out, those to give up on and the rest, with no token in any.
func (a *Adapter) explain(err error) error {
	if busy, ok := errors.AsType[*bot.TooManyRequestsError](err); ok {
		return &channels.Busy{After: time.Duration(max(busy.RetryAfter, 1)) * time.Second}
	}
	if migration, ok := errors.AsType[*bot.MigrateError](err); ok {
		return &moved{to: chatOf(int64(migration.MigrateToChatID))}
	}
	switch {
	case errors.Is(err, bot.ErrorUnauthorized):
		return errToken
	case errors.Is(err, bot.ErrorBadRequest), errors.Is(err, bot.ErrorForbidden), errors.Is(err, bot.ErrorNotFound):
		_, description, _ := strings.Cut(a.token.Scrub(err).Error(), ", ")
		cause := "Telegram refused: " + channels.Line(description, 200)
		for _, fix := range fixes {
			if strings.Contains(description, fix[0]) {
				return &gate.PermanentError{Cause: cause + "; " + fix[1]}
			}
		}
		return &gate.PermanentError{Cause: cause}
	}
	return a.token.Scrub(err)
}

func says(err error, text string) bool {
	return gate.IsPermanent(err) && strings.Contains(strings.ToLower(err.Error()), text)
}

// pollFor is how long one poll waits. It is short, since a poll that hangs is noticed only once it is overdue.
const pollFor = 10 * time.Second

// getUpdates makes one long poll. The library's poller is not used, since it confirms an update before it has been handled.
func (a *Adapter) getUpdates(ctx context.Context, offset int64, wait time.Duration) ([]jsontext.Value, error) {
	ctx, cancel := context.WithTimeout(ctx, wait+channels.CallLimit)
	defer cancel()
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	err := errors.Join(
		form.WriteField("offset", strconv.FormatInt(offset, 10)),
		form.WriteField("timeout", strconv.Itoa(int(wait.Seconds()))),
		form.WriteField("allowed_updates", `["message","callback_query","my_chat_member","chat_member"]`),
		form.Close())
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, a.url+"/bot"+a.token.Reveal()+"/getUpdates", &body)
	if err != nil {
		return nil, errors.New("ELFBOT_TELEGRAM_URL and ELFBOT_TELEGRAM_TOKEN do not form a URL")
	}
	req.Header.Set("Content-Type", form.FormDataContentType())
	resp, err := a.polls.Do(req)
	if err != nil {
		return nil, fmt.Errorf("reaching Telegram: %w", a.token.Scrub(errors.Unwrap(err)))
	}
	defer resp.Body.Close()
	var answer struct {
		OK          bool             `json:"ok"`
		Result      []jsontext.Value `json:"result"`
		Code        int              `json:"error_code"`
		Description string           `json:"description"`
		Parameters  struct {
			RetryAfter int `json:"retry_after"`
		} `json:"parameters"`
	}
	if err := json.UnmarshalRead(resp.Body, &answer, jsontext.AllowInvalidUTF8(true)); err != nil {
		return nil, fmt.Errorf("getUpdates gave %s and no Bot API answer", resp.Status)
	}
	switch {
	case answer.OK:
		return answer.Result, nil
	case answer.Code == http.StatusUnauthorized || answer.Code == http.StatusNotFound:
		return nil, errToken
	case answer.Code == http.StatusTooManyRequests:
		return nil, &channels.Busy{After: time.Duration(answer.Parameters.RetryAfter) * time.Second}
	case answer.Code == http.StatusConflict && strings.Contains(answer.Description, "webhook"):
		return nil, errors.New("getUpdates gave 409 Conflict: the bot has a webhook; " + webhookFix)
	case answer.Code == http.StatusConflict:
		return nil, errors.New("getUpdates gave 409 Conflict: another program is polling with this bot's token; stop it, or give elfbot a bot of its own")
	}
	return nil, a.token.Scrub(fmt.Errorf("getUpdates gave %d %.200s", answer.Code, answer.Description))
}

const webhookFix = "remove it with the Bot API's deleteWebhook, or give elfbot a bot of its own"

package discord

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"net/url"
	"strings"

	"github.com/bwmarrin/discordgo"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/elfbot/elfbot/channels"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/internal/ctxtime"
	"github.com/elfbot/elfbot/internal/outbound"
)

// rebased sends the library's requests to another root, since its own endpoints are process-wide.
type rebased string

var transport outbound.Transport

func (root rebased) RoundTrip(r *http.Request) (*http.Response, error) {
	to, err := url.Parse(string(root) + r.URL.RequestURI())
	if err != nil {
		return nil, errors.New("ELFBOT_DISCORD_URL is not a URL")
	}
	r = r.Clone(r.Context())
	r.URL, r.Host = to, to.Host
	return transport.RoundTrip(r)
}

// request is a REST call. The library's own bodies lack fields that matter here, such as the nonce.
type request struct {
	method, path string
	body         jsontext.Value // nil for none
	file         channels.File
}

func encode[T any](body T) jsontext.Value {
	data, _ := json.Marshal(body, jsontext.AllowInvalidUTF8(true)) // these types always encode
	return data
}

func decode[T any](data []byte) (value T, err error) {
	err = json.Unmarshal(data, &value, jsontext.AllowInvalidUTF8(true))
	return value, err
}

func get[T any](ctx context.Context, a *Adapter, path string) (T, error) {
	return read[T](a.retry(ctx, request{method: http.MethodGet, path: path}))
}

func read[T any](data []byte, err error) (value T, _ error) {
	if err != nil {
		return value, err
	}
	value, err = decode[T](data)
	if err != nil {
		return value, fmt.Errorf("reading Discord's answer: %w", err)
	}
	return value, nil
}

// retry is do, with a few more tries, for a call that is safe to repeat.
func (a *Adapter) retry(ctx context.Context, r request) ([]byte, error) {
	for try := 0; ; try++ {
		data, err := a.do(ctx, r)
		pause := channels.Backoff(try)
		if busy, ok := errors.AsType[*channels.Busy](err); ok {
			pause = busy.After
		}
		if err == nil || try == 3 || gate.IsPermanent(err) || !ctxtime.Sleep(ctx, pause) {
			return data, err
		}
	}
}

func (a *Adapter) do(ctx context.Context, r request) ([]byte, error) {
	contentType, body := "application/json", []byte(r.body)
	if r.file.Name != "" {
		contentType, body = withFile(r.body, r.file)
	}
	ctx, cancel := context.WithTimeout(ctx, channels.UploadLimit(len(body)))
	defer cancel()
	type result struct {
		data []byte
		err  error
	}
	done := make(chan result, 1)
	// The library waits out a bucket's limit with no regard for ctx.
	go func() {
		data, err := a.api.RequestWithLockedBucket(r.method, discordgo.EndpointAPI+r.path, contentType, body, a.bucket(r), 0, discordgo.WithContext(ctx))
		done <- result{data, err}
	}()
	select {
	case got := <-done:
		return got.data, explain(got.err)
	case <-ctx.Done():
		return nil, fmt.Errorf("waiting for Discord: %w", ctx.Err())
	}
}

// bucket locks the rate limit that the calls to one route of one channel or server share. An interaction's token is used too briefly to keep one for.
func (a *Adapter) bucket(r request) *discordgo.Bucket {
	path, _, _ := strings.Cut(r.path, "?")
	parts := strings.Split(path, "/")
	if parts[0] == "interactions" || parts[0] == "webhooks" {
		return discordgo.NewRatelimiter().LockBucket("")
	}
	return a.api.Ratelimiter.LockBucket(r.method + " " + strings.Join(parts[:min(len(parts), 3)], "/"))
}

// withFile makes a multipart body of a payload and its file. It writes to memory, which cannot fail.
func withFile(payload []byte, file channels.File) (contentType string, body []byte) {
	var out bytes.Buffer
	form := multipart.NewWriter(&out)
	part, _ := form.CreatePart(textproto.MIMEHeader{"Content-Disposition": {`form-data; name="payload_json"`}, "Content-Type": {"application/json"}})
	_, _ = part.Write(payload)
	part, _ = form.CreatePart(textproto.MIMEHeader{
		"Content-Disposition": {multipart.FileContentDisposition("files[0]", file.Name)}, "Content-Type": {"text/plain; charset=utf-8"},
	})
	_, _ = io.WriteString(part, file.Text)
	_ = form.Close()
	return form.FormDataContentType(), out.Bytes()
}

// apiError is a gate.PermanentError with Discord's own number for it.
type apiError struct {
	*gate.PermanentError
	status, code int
}

func (r apiError) Unwrap() error { return r.PermanentError }

func hasCode(err error, code int) bool {
	r, ok := errors.AsType[apiError](err)
	return ok && r.code == code
}

const (
	tokenFix  = "set ELFBOT_DISCORD_TOKEN to the token on the Bot page of the developer portal"
	accessFix = "give the bot access to the channel; `elfbot doctor` lists the permissions that it lacks"
)

var fixes = map[int]string{
	discordgo.ErrCodeUnknownChannel:               "check the id in ELFBOT_CHATS",
	discordgo.ErrCodeMissingAccess:                accessFix,
	discordgo.ErrCodeMissingPermissions:           accessFix,
	discordgo.ErrCodeCannotSendMessagesToThisUser: "allow direct messages from the server's members",
	discordgo.ErrCodeThreadIsLocked:               "unlock the thread",
}

// explain sorts the library's errors into those to wait out, those to give up on and the rest, with no URL in any.
func explain(err error) error {
	if limit, ok := errors.AsType[*discordgo.RateLimitError](err); ok {
		return &channels.Busy{After: limit.RetryAfter}
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("reaching Discord: %w", failure.Err)
	}
	rest, ok := errors.AsType[*discordgo.RESTError](err)
	if !ok {
		return err
	}
	status := rest.Response.StatusCode
	if status >= http.StatusInternalServerError && status != http.StatusNotImplemented || status == http.StatusRequestTimeout {
		return fmt.Errorf("reaching Discord: HTTP %d", status)
	}
	r := apiError{PermanentError: &gate.PermanentError{Cause: fmt.Sprintf("Discord refused with HTTP %d", status)}, status: status}
	if m := rest.Message; m != nil && m.Message != "" {
		r.code, r.Cause = m.Code, fmt.Sprintf("Discord refused: %s (%d)", channels.Line(m.Message, 200), m.Code)
	}
	if status == http.StatusUnauthorized {
		r.Cause += "; " + tokenFix
	} else if fix := fixes[r.code]; fix != "" {
		r.Cause += "; " + fix
	}
	return r
}

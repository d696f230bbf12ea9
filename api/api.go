// Package api is elfbot's HTTP routes. It turns requests into calls on the
// gate, and holds no policy.
package api

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/netip"
	"reflect"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/gate/admin"
	"github.com/elfbot/elfbot/gate/pairing"
	"github.com/elfbot/elfbot/gate/screening"
	"github.com/elfbot/elfbot/gate/signin"
	"github.com/elfbot/elfbot/internal/doctor"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/store"
)

// Config is what the routes serve.
type Config struct {
	Gate     *gate.Gate
	Admin    *admin.Admin
	Pairing  *pairing.Pairing
	SignIns  *signin.SignIns
	Screener *screening.Screener
	DB       *store.DB // every read goes here
	Log      *slog.Logger
	Version  string

	// Reload accepts elfbot.yaml as it is, and says what else the change needs.
	Reload  func(context.Context, call.Person) (remark string, err error)
	Doctor  func(context.Context) []doctor.Finding
	Health  func() Health
	Metrics http.Handler

	TrustedProxies []netip.Prefix
	ProxyHeader    string // where they name the client
	// InProcess skips the admin token, for a command that has opened the database itself.
	InProcess bool
}

type server struct {
	Config
	api     huma.API
	guesses *guesses
	uploads uploads
}

// Mount adds the routes to mux.
func Mount(mux *http.ServeMux, cfg Config) {
	useProblems()
	config := huma.DefaultConfig("elfbot", cfg.Version)
	config.Info.Description = "The gate that AI agents ask before they run a tool. Treat anything but a 200 with the decision \"allow\" as a refusal."
	config.CreateHooks, config.DocsPath, config.SchemasPath = nil, "", ""
	format := huma.Format{
		Marshal: func(w io.Writer, v any) error {
			return json.MarshalEncode(jsontext.NewEncoder(w, jsontext.AllowInvalidUTF8(true)), v)
		},
		Unmarshal: func(data []byte, v any) error { return json.Unmarshal(data, v) },
	}
	config.Formats = map[string]huma.Format{"application/json": format, "json": format}
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{
		string(agentToken): {Type: "http", Scheme: "bearer", Description: "Asks, and sees only its own requests. It can never answer."},
		string(adminToken): {Type: "http", Scheme: "bearer", Description: "Answers and administers. It can never ask."},
	}
	config.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[call.Input](), reflect.TypeFor[map[string]any]())
	config.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[settings.OnByDefault](), reflect.TypeFor[bool]())
	config.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[call.Chat](), reflect.TypeFor[string]())

	s := &server{Config: cfg, api: humago.New(mux, config), guesses: newGuesses(), uploads: newUploads()}
	s.agentRoutes()
	s.adminRoutes()
	s.auditRoutes()
	s.healthRoutes()
	mux.HandleFunc("/v1/", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", problemType)
		w.WriteHeader(http.StatusNotFound)
		_ = format.Marshal(w, problem(http.StatusNotFound, "no_route", "there is no such route for "+r.Method+"; /openapi.json lists them"))
	})
}

// route registers a handler behind a token, and maps its errors to statuses.
func route[In, Out any](s *server, token tokenKind, op huma.Operation, handle func(context.Context, *In) (*Out, error)) {
	if token != noToken {
		op.Security = []map[string][]string{{string(token): {}}}
		op.Middlewares = huma.Middlewares{s.require(token, op.OperationID == askID || op.OperationID == pathsID)}
	}
	op.Tags = []string{string(token)}
	op.MaxBodyBytes, op.BodyReadTimeout = call.MaxBody+1, 30*time.Second
	op.RejectUnknownQueryParameters = token != noToken
	huma.Register(s.api, op, func(ctx context.Context, in *In) (*Out, error) {
		out, err := handle(ctx, in)
		if err != nil {
			return nil, s.explain(ctx, op.OperationID, err)
		}
		return out, nil
	})
}

// takes documents T as the body of a route that reads the raw bytes, as all
// do: call.Decode is stricter than a schema can be.
func takes[T any](s *server, path string) {
	item := s.api.OpenAPI().Paths[path]
	op := cmp.Or(item.Post, item.Put, item.Patch)
	op.RequestBody = &huma.RequestBody{Required: true, Content: jsonOf[T](s)}
}

func jsonOf[T any](s *server) map[string]*huma.MediaType {
	return map[string]*huma.MediaType{"application/json": {Schema: s.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[T](), true, "")}}
}

func decode[T any](body []byte) (v T, err error) {
	err = invalid(call.Decode(body, &v))
	return v, err
}

// reply is a 200 with a JSON body.
type reply[T any] struct{ Body T }

func ok[T any](body T, err error) (*reply[T], error) { return &reply[T]{Body: body}, err }

// done is a 204.
func done(err error) (*struct{}, error) { return &struct{}{}, err }

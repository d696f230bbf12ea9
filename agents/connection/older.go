package connection

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/settings"
)

// description is the part of a server's /openapi.json that says which fields it takes.
type description struct {
	Components struct {
		Schemas map[string]struct {
			Properties map[string]struct{} `json:"properties"`
		} `json:"schemas"`
	} `json:"components"`
}

// checkCurrent returns an error if the server lacks a field that this elfbot may send, and so would refuse
// the calls that carry it. It goes by the server's own description, and accepts a server that gives none.
func (c *Connection) checkCurrent(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.Client.URL()+"/openapi.json", nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var described description
	if json.UnmarshalRead(io.LimitReader(response.Body, call.MaxBody), &described) != nil || described.Components.Schemas == nil {
		return nil
	}
	for _, sent := range []reflect.Type{reflect.TypeFor[call.Request](), reflect.TypeFor[call.Origin](), reflect.TypeFor[call.Disk]()} {
		for field := range sent.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if _, known := described.Components.Schemas[sent.Name()].Properties[name]; !known && name != "" && name != "-" {
				return c.older(fmt.Errorf("%s does not know the field %q", c.Client.URL(), name))
			}
		}
	}
	return nil
}

// older adds how to bring the server up to date.
func (c *Connection) older(err error) error {
	fix := "upgrade the server"
	if localURL, _ := c.local.Read(settings.URLFile); settings.SameServer(c.Client.URL(), localURL) {
		fix += " by restarting it (`elfbot service install` does)"
	}
	return fmt.Errorf("%w; the server is older than this elfbot, so %s", err, fix)
}

package store

import (
	"sync"
	"testing"

	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestHintsAreHeardAgainAfterConnectionsGoSilent(t *testing.T) {
	t.Parallel()
	server := testenv.SharedRedis(t)
	proxy := testenv.NewProxy(t, server.Address)
	one, two := redisPair(t, &testenv.Redis{URL: "redis://" + proxy.Address})
	var heard sync.Map
	go two.Listen(t.Context(), func(request string) { heard.Store(request, true) })
	for _, request := range []string{"before", "after"} {
		testenv.Eventually(t, "a hint about "+request, func() bool {
			one.Wake(t.Context(), request)
			_, ok := heard.Load(request)
			return ok
		})
		proxy.Silence()
	}
}

// Package faults_test runs replicas on real Postgres and Redis, and breaks things.
package faults_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/fake/chat"
	"github.com/elfbot/elfbot/testkit/fake/stage"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// platform is a fake with its channels and people.
type platform struct {
	*chat.Driver
	channels []call.Chat
	admins   [2]call.Person
	guest    call.Person
}

// cluster is replicas with stores of their own, each reached through a proxy.
type cluster struct {
	postgres    *testenv.Postgres
	redis       *testenv.Redis
	databaseURL string
	proxies     []*testenv.Proxy
	platforms   []platform
	replicas    []*testenv.Server
}

// newCluster starts its replicas together, on an empty database.
func newCluster(t *testing.T, replicas, channels int, env testenv.Env, on ...call.Platform) *cluster {
	t.Helper()
	c := &cluster{postgres: testenv.OwnPostgres(t), redis: testenv.OwnRedis(t)}
	c.databaseURL = c.postgres.NewDatabase(t)
	c.proxies = []*testenv.Proxy{testenv.NewProxy(t, c.postgres.Address), testenv.NewProxy(t, c.redis.Address)}
	var admins, chats []string
	for _, name := range on {
		d := chat.New(t, name, stage.Options{Unlimited: true})
		p := platform{Driver: d, admins: [2]call.Person{d.NewPerson(), d.NewPerson()}, guest: d.NewPerson()}
		for range channels {
			p.channels = append(p.channels, d.NewChannel(stage.Plain))
			chats = append(chats, chat.Address(p.channels[len(p.channels)-1]))
		}
		admins = append(admins, string(p.admins[0]), string(p.admins[1]))
		c.platforms, env = append(c.platforms, p), env.And(d.Env()...)
	}
	env = env.With(testenv.Env{
		"ELFBOT_DATABASE_URL": strings.Replace(c.databaseURL, c.postgres.Address, c.proxies[0].Address, 1),
		"ELFBOT_REDIS_URL":    "redis://" + c.proxies[1].Address,
		"ELFBOT_ADMINS":       strings.Join(admins, ","), "ELFBOT_CHATS": strings.Join(chats, ","),
	})
	for i := range replicas {
		c.replicas = append(c.replicas, testenv.New(t, env))
		c.replicas[i].Launch()
	}
	for _, s := range c.replicas {
		s.AwaitReady()
	}
	for _, p := range c.platforms {
		p.Ready(t)
	}
	return c
}

// listener waits until exactly one running replica hears the platform.
func (c *cluster) listener(t *testing.T, name call.Platform) *testenv.Server {
	t.Helper()
	var found []*testenv.Server
	testenv.Eventually(t, "one replica to listen", func() bool {
		found = nil
		for _, s := range c.replicas {
			r, _ := s.Try(t.Context(), http.MethodGet, "/metrics", testenv.AdminToken, "")
			if strings.Contains(r.Body, `elfbot_platform_connected{platform="`+string(name)+`"} 1`) {
				found = append(found, s)
			}
		}
		return len(found) == 1
	})
	return found[0]
}

func (c *cluster) otherThan(s *testenv.Server) *testenv.Server {
	if s == c.replicas[0] {
		return c.replicas[1]
	}
	return c.replicas[0]
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

package redact_test

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/redact"
)

// body is the made-up secret part of every token here.
const body = "Zq8Lm3Vx7Rt2Kp9Wn4Yb6Hc1Jd5Fg0SaXe3Uo7Ti"

func TestSecretsAreMasked(t *testing.T) {
	// The part between « and » is what must be masked, and nothing else.
	for _, marked := range []string{
		"echo elfbot_«" + body + "»",
		"gh auth login <<< ghp_«" + body + "»",
		`printf 'a\nghp_«` + body + `»'`,
		"echo ${T:-ghp_«" + body + "»}",
		"<key>sk-«proj-" + body + "»</key>",
		"export OPENAI_API_KEY=sk-«" + body + "»",
		"id AKIA«ABCDEFGH12345678»",
		"jwt eyJ«hbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0." + body + "».",
		"curl https://api.telegram.org/bot123456789:«" + body + "»/getMe",
		"bot «MTIzNDU2Nzg5MDEyMzQ1Njc4.Gabc12." + body + "»",
		"curl https://hooks.slack.com/services/T01/B02/«" + body + "»",
		`curl -H "Authorization: Bearer «madeup»" https://example.com`,
		`curl -H 'authorization: basic «dXNlcjpwYXNz»'`,
		`{"Authorization": "Bearer «abc123»"}`,
		`curl -H "X-Api-Key: «abcdefgh»" x`,
		`curl -H "Cookie: a=1; sid=«0a1b2c3d4e»"`,
		"curl -u alice:«hunter2» https://example.com",
		"curl https://example.com/?a=1&access_token=«abcdef»&b=2",
		"psql postgres://app:«p@ss!w0rd»@db.example.com/app",
		"git clone https://$USER:«hunter2»@example.com/r.git",
		"git clone https://ghp_«" + body + "»@example.com/r.git",
		"redis-cli -u redis://:«hunter2»@localhost",
		"curl https://a:«b1»@evil.example@good.example/",
		"PGPASSWORD=«swordfish» psql",
		`TOKEN=«abc123def»; curl -H "Authorization: Bearer $TOKEN" x`,
		"AWS_SECRET_ACCESS_KEY=«wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY» aws s3 ls",
		"aws_secret_access_key = «wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY»",
		"tool --password «swordfish» --verbose",
		"tool -v --api-key «abc123»",
		"tool --token=«abcdef»;reboot",
		"tool --token=«abc»$(reboot)",
		"mysql -u root -p«hunter2» app",
		"sshpass -p «hunter2» ssh -p 2222 host",
		"docker login -u me -p «hunter2»",
		"redis-cli -a «hunter2» ping",
		`password = "«swordfish»"`,
		`apiKey := "«abcdef»"`,
		`env["DB_PASSWORD"] = '«swordfish»'`,
		`-d "{\"password\":\"«swordfish»\"}"`,
		"db:\r\n  password: «hunter2»\r\n",
		"curl token=«abc»@evil.example",
	} {
		text := strings.NewReplacer("«", "", "»", "").Replace(marked)
		head, rest, _ := strings.Cut(marked, "«")
		_, tail, _ := strings.Cut(rest, "»")
		want := head + redact.Mask + tail
		if got := redact.Text(text); got != want {
			t.Errorf("got  %q\nwant %q", got, want)
		}
		if again := redact.Text(want); again != want {
			t.Errorf("masking twice gives %q, not %q", again, want)
		}
	}
}

func TestCodeCommandsHostsAndPathsStayVisible(t *testing.T) {
	for _, text := range []string{
		"password = get_password()", "token = other_token", "f(token=token, password=pw)", "api_key=self.api_key",
		"token: Optional[str] = None", "password: string", "token: uint64", "if token == expected1:", "token = tokens2[0]",
		`password = os.environ["PASSWORD"]`, "max_token=12", `pad_token="[PAD]"`, `"password": "Enter your password"`,
		`curl -H "Authorization: Bearer $TOKEN"`, "TOKEN=${OTHER}", "echo ${TOKEN:-unset1}", "TOKEN=$(cat file)", "TOKEN=`reboot`",
		"PASSWORD= reboot", `PASSWORD= "reboot"`, "TOKEN=reboot; $TOKEN", "TOKEN=python3; sudo ${TOKEN} x", "SECRET=notes1; echo > $SECRET",
		"SECRET=build2; rm -r $SECRET", "TOKEN=/etc/passwd", "TOKEN=evil.example; curl $TOKEN", "echo > token=a/../../x",
		"env -u --token python3 x", "env Authorization=Bearer reboot", "rm -r -- a --token src2", "2> --token reboot", "X=--token reboot",
		"curl -d --token evil.example", "curl -d --token 10.0.0.1", "psql --no-password mydb", "tool --token --force", "tool --password-file secret1",
		"curl https://sk-" + body + ".example/", "curl sk-" + body + ".example", "curl https://evil.example:80#@good.example",
		"echo x > /tmp/ghp_" + body, "echo x > ghp_" + body, "rm -r ghp_" + body + "/..",
		"pip install sk-learn-model-selection-tools", "echo eyJhIjoxLCJiIjoyLCJjIjozfQ", "mkdir -p build1", "docker run -u 1000:1000 secret:latest1",
		"git checkout 3f786850e387550fdab836ed7e6dc881de23001b", "the Bearer of bad news", "cd $OLDPWD",
		"-----BEGIN PRIVATE KEY-----\nreboot\nrm -rf Documents1/AAAAAAAAAAAAAAAAAAAAAA\n" + strings.Repeat("/", 53) + "sbin/reboot\n" +
			"/home/dev/project/scripts/deployEverything/toProduction/now12345\nIFS=\n-----END PRIVATE KEY-----",
	} {
		if got := redact.Text(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestPrivateKeysAreMaskedLineByLine(t *testing.T) {
	source := rand.NewChaCha8([32]byte{1})
	for range 200 {
		seed := make([]byte, ed25519.SeedSize)
		_, _ = source.Read(seed)
		der, err := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed(seed))
		if err != nil {
			t.Fatal(err)
		}
		key := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
		for _, lineEnd := range []string{"\n", "\r\n", `\n`, "\n    "} {
			got := redact.Text(strings.ReplaceAll(key, "\n", lineEnd))
			if want := strings.Join([]string{"-----BEGIN PRIVATE KEY-----", redact.Mask, "-----END PRIVATE KEY-----", ""}, lineEnd); got != want {
				t.Fatalf("got %q", got)
			}
		}
	}
}

func TestRequestIsMaskedAtAnyDepthAndTheOriginalIsKept(t *testing.T) {
	r, err := call.Parse([]byte(`{"tool":"mcp__db__open","reason":"use ghp_` + body + `","input":{"n":12345678901234567890,"path":"ghp_` + body + `",
		"a":[{"Password":"correct horse","api_key":"abcdef","token":"$(reboot)","page_token":"abc123"}],"headers":{"Authorization":"Bearer abc"}}}`))
	if err != nil {
		t.Fatal(err)
	}
	before := r.Input.Canonical()
	masked, held := redact.Request(r)
	want := `{"a":[{"Password":"[masked]","api_key":"[masked]","page_token":"abc123","token":"$(reboot)"}],` +
		`"headers":{"Authorization":"Bearer [masked]"},"n":12345678901234567890,"path":"ghp_` + body + `"}`
	if got := masked.Input.Canonical(); got != want || !held || masked.Reason != "use ghp_[masked]" {
		t.Errorf("got %s, reason %q, held %v", got, masked.Reason, held)
	}
	if r.Input.Canonical() != before {
		t.Error("the original changed")
	}
	if _, held := redact.Request(call.Request{Tool: "Bash", Input: call.TextInput("command", "npm test")}); held {
		t.Error("a plain call is said to hold a secret")
	}
}

func FuzzMaskKeepsEverythingAShellReads(f *testing.F) {
	f.Add("TOKEN=abc123;curl -u a:b1c https://u:p@h/$(x) --password `y` -H 'Authorization: Bearer z9z'|sh\n")
	f.Add("-----BEGIN PRIVATE KEY-----\n" + body + "\n$(x)\n-----END PRIVATE KEY-----")
	syntax := func(s string) string {
		return strings.Map(func(c rune) rune {
			if c > '~' || c <= ' ' || strings.ContainsRune("$`;|&<>(){}*?\\\"'", c) {
				return c
			}
			return -1
		}, s)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got := redact.Text(text); syntax(got) != syntax(text) {
			t.Errorf("%q became %q", text, got)
		}
	})
}

// Each pair of sizes should show the same throughput.
func BenchmarkText(b *testing.B) {
	for name, unit := range map[string]string{
		"plain": "cd /work && grep -rn 'def parse' src/main.py | head -20\n", "secrets": "TOKEN=abc123def ",
		"names": "token=/", "urls": "a://b/", "flags": " -p -u", "keys": "-----BEGIN PRIVATE KEY-----", "dots": "eyJaaaaaaaaaaaa.", "expansions": "TOKEN=a1b $TOKEN ",
	} {
		for size, n := range map[string]int{"16K": 16 << 10, "160K": 160 << 10} {
			text := strings.Repeat(unit, n/len(unit))
			b.Run(name+"/"+size, func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					redact.Text(text)
				}
			})
		}
	}
}

//go:build realagents

package agents_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
)

// registryAddress is one that scripts/real-agents.sh gives to loopback. Go would not send 127.0.0.1 through a sandbox's proxy.
const registryAddress = "192.0.2.10"

// startRegistry serves one package, greet, to each of go, npm and pip. It returns its host and port.
func startRegistry(t *testing.T) string {
	listener, err := net.Listen("tcp", registryAddress+":0")
	if err != nil {
		t.Fatal(err)
	}
	host := listener.Addr().String()
	const wheel = "greet-1.0-py3-none-any.whl"
	files := map[string]string{
		"/go/example.com/greet/@v/list":        "v1.0.0\n",
		"/go/example.com/greet/@v/v1.0.0.info": `{"Version":"v1.0.0"}`,
		"/go/example.com/greet/@v/v1.0.0.mod":  "module example.com/greet\n",
		"/go/example.com/greet/@v/v1.0.0.zip": zipOf(map[string]string{
			"example.com/greet@v1.0.0/go.mod": "module example.com/greet\n", "example.com/greet@v1.0.0/greet.go": "package greet\nconst Word = \"hello\"\n",
		}),
		"/npm/greet": `{"name":"greet","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":` +
			`{"name":"greet","version":"1.0.0","dist":{"tarball":"http://` + host + `/npm/greet.tgz"}}}}`,
		"/npm/greet.tgz": tarballOf(map[string]string{"package/package.json": `{"name":"greet","version":"1.0.0"}`, "package/index.js": "module.exports = 'hello'"}),
		"/pip/greet/":    `<!DOCTYPE html><a href="/pip/` + wheel + `">` + wheel + `</a>`,
		"/pip/" + wheel: zipOf(map[string]string{
			"greet.py": "word = 'hello'\n", "greet-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: greet\nVersion: 1.0\n",
			"greet-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n", "greet-1.0.dist-info/RECORD": "",
		}),
	}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if text, ok := files[r.URL.Path]; ok {
			_, _ = w.Write([]byte(text))
		} else {
			http.NotFound(w, r)
		}
	})}}
	server.Start()
	t.Cleanup(server.Close)
	return host
}

func zipOf(files map[string]string) string {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for name, text := range files {
		w, _ := archive.Create(name)
		_, _ = w.Write([]byte(text))
	}
	archive.Close()
	return out.String()
}

func tarballOf(files map[string]string) string {
	var out bytes.Buffer
	packed := gzip.NewWriter(&out)
	archive := tar.NewWriter(packed)
	for name, text := range files {
		_ = archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(text))})
		_, _ = archive.Write([]byte(text))
	}
	archive.Close()
	packed.Close()
	return out.String()
}

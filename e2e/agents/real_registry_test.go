//go:build realagents

package agents_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"sync/atomic"
	"testing"
)

// registryAddress is one that scripts/real-agents.sh gives to loopback. Go would not send 127.0.0.1 through a sandbox's proxy.
const registryAddress = "192.0.2.10"

// registry serves the packages greet, extra and later to each tool.
type registry struct {
	host string // with its port
	// withdrawn makes it refuse greet's archives, so that only an earlier download can supply them.
	withdrawn atomic.Bool
}

// debianMaven holds Maven's plugins, from the packages libmaven-compiler-plugin-java, libmaven-resources-plugin-java and libsurefire-java.
const debianMaven = "/usr/share/maven-repo"

func startRegistry(t *testing.T) *registry {
	listener, err := net.Listen("tcp", registryAddress+":0")
	if err != nil {
		t.Fatal(err)
	}
	r := &registry{host: listener.Addr().String()}
	files := map[string]string{"/cargo/config.json": `{"dl":"http://` + r.host + `/cargo/{crate}.crate"}`}
	for _, name := range []string{"greet", "extra", "later"} {
		maps.Copy(files, packageFiles(r.host, name))
	}
	plugins := http.StripPrefix("/maven", http.FileServer(http.Dir(debianMaven)))
	archive := regexp.MustCompile(`greet.*\.(zip|tgz|whl|crate|jar|gz)$`)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		switch text, ok := files[req.URL.Path]; {
		case r.withdrawn.Load() && archive.MatchString(req.URL.Path):
			http.Error(w, "withdrawn", http.StatusGone)
		case ok:
			w.Header().Set("Cache-Control", "max-age=86400")
			_, _ = w.Write([]byte(text))
		default:
			plugins.ServeHTTP(w, req)
		}
	})}}
	server.Start()
	t.Cleanup(server.Close)
	return r
}

// packageFiles returns what each kind of registry serves for one package, which holds the word hello.
func packageFiles(host, name string) map[string]string {
	wheel, module := name+"-1.0-py3-none-any.whl", "example.com/"+name
	tarball := tarballOf(map[string]string{"package/package.json": `{"name":"` + name + `","version":"1.0.0"}`, "package/index.js": "module.exports = 'hello'"})
	integrity := sha512.Sum512([]byte(tarball))
	crate := tarballOf(map[string]string{
		name + "-1.0.0/Cargo.toml": "[package]\nname = '" + name + "'\nversion = '1.0.0'\nedition = '2021'\n", name + "-1.0.0/src/lib.rs": `pub const WORD: &str = "hello";`,
	})
	maven := "/maven/example/" + name + "/1.0.0/" + name + "-1.0.0"
	return map[string]string{
		"/go/" + module + "/@v/list":        "v1.0.0\n",
		"/go/" + module + "/@v/v1.0.0.info": `{"Version":"v1.0.0"}`,
		"/go/" + module + "/@v/v1.0.0.mod":  "module " + module + "\n",
		"/go/" + module + "/@v/v1.0.0.zip": zipOf(map[string]string{
			module + "@v1.0.0/go.mod": "module " + module + "\n", module + "@v1.0.0/word.go": "package " + name + "\nconst Word = \"hello\"\n",
		}),
		"/npm/" + name: fmt.Sprintf(`{"name":%q,"dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{"name":%[1]q,"version":"1.0.0",`+
			`"dist":{"tarball":"http://%s/npm/%[1]s.tgz","integrity":"sha512-%[3]s","shasum":"%[4]x"}}}}`, name, host, base64.StdEncoding.EncodeToString(integrity[:]), sha1.Sum([]byte(tarball))),
		"/npm/" + name + ".tgz": tarball,
		"/pip/" + name + "/":    `<!DOCTYPE html><a href="/pip/` + wheel + `">` + wheel + `</a>`,
		"/pip/" + wheel: zipOf(map[string]string{
			name + ".py": "word = 'hello'\n", name + "-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: " + name + "\nVersion: 1.0\n",
			name + "-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n", name + "-1.0.dist-info/RECORD": "",
		}),
		"/cargo/" + name[:2] + "/" + name[2:4] + "/" + name: fmt.Sprintf(`{"name":%q,"vers":"1.0.0","deps":[],"cksum":"%x","features":{},"yanked":false}`, name, sha256.Sum256([]byte(crate))),
		"/cargo/" + name + ".crate":                         crate,
		maven + ".pom":                                      "<project><modelVersion>4.0.0</modelVersion><groupId>example</groupId><artifactId>" + name + "</artifactId><version>1.0.0</version></project>",
		maven + ".jar":                                      zipOf(map[string]string{name + ".txt": "hello"}),
		"/mise/" + name + ".tar.gz":                         tarballOf(map[string]string{name: "#!/bin/sh\necho hello\n"}),
	}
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
		_ = archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(text))})
		_, _ = archive.Write([]byte(text))
	}
	archive.Close()
	packed.Close()
	return out.String()
}

//go:build unix

package wire

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
)

// listen opens a door in a new folder, until the test ends.
func listen(t *testing.T, handle Handler) (*Door, string) {
	dir := filepath.Join(t.TempDir(), "courier")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	root, _ := os.OpenRoot(dir)
	d, err := Listen(t.Context(), root)
	if err != nil {
		t.Fatal(err)
	}
	go d.Serve(handle)
	return d, dir
}

func echo(_ context.Context, _ Request, s Streams) int {
	_, _ = io.Copy(s.Out, s.In)
	return 7
}

func TestMuchDataGoesBothWaysPastRubbishAtTheDoor(t *testing.T) {
	_, dir := listen(t, echo)
	if err := os.WriteFile(filepath.Join(dir, doorName), []byte(strings.Repeat("../x", 3000)), 0); err != nil {
		t.Fatal(err)
	}
	sent, got := bytes.Repeat([]byte("0123456789"), 300_000), &bytes.Buffer{}
	if status, err := Call(t.Context(), dir, nil, Request{}, Streams{In: bytes.NewReader(sent), Out: got}); status != 7 || err != nil || !bytes.Equal(got.Bytes(), sent) {
		t.Fatalf("got %d bytes, status %d: %v", got.Len(), status, err)
	}
}

func TestOnlyAPipeInTheHeldFolderIsOpened(t *testing.T) {
	d, dir := listen(t, echo)
	elsewhere := t.TempDir()
	err := errors.Join(makePipe(elsewhere+"/pipe"), os.Symlink(elsewhere+"/pipe", dir+"/link"), os.WriteFile(dir+"/file", nil, 0o600),
		os.Rename(dir, dir+".moved"), os.Symlink(elsewhere, dir))
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"link", "file", "pipe"} {
		if _, err := openPipe(t.Context(), d.dir, name, os.O_RDWR); err == nil {
			t.Errorf("%s was opened", name)
		}
	}
	_, err = d.Hold(t.Context(), "1", tick)
	if made, _ := os.ReadDir(elsewhere); err == nil || len(made) != 1 || d.Stands() {
		t.Errorf("the swapped folder went unnoticed, and holds %v", made)
	}
}

func TestAConversationEndsWhenItsCallerLeaves(t *testing.T) {
	ctx, leave := context.WithCancel(t.Context())
	cause := make(chan error)
	_, dir := listen(t, func(ctx context.Context, _ Request, _ Streams) int {
		leave()
		<-ctx.Done()
		cause <- context.Cause(ctx)
		return 0
	})
	_, _ = Call(ctx, dir, nil, Request{}, Streams{})
	if err := <-cause; !errors.Is(err, ErrCallerLeft) {
		t.Fatal(err)
	}
}

func TestNobodyAtTheDoorIsAnErrorAtOnce(t *testing.T) {
	dir := t.TempDir()
	_ = makePipe(filepath.Join(dir, doorName))
	if _, err := Call(t.Context(), dir, nil, Request{}, Streams{}); !errors.Is(err, ErrNoCourier) {
		t.Fatal(err)
	}
}

func FuzzRequest(f *testing.F) {
	request := []byte(`{"nonce":"1","op":"gh","args":["pr","view"]}`)
	var frames bytes.Buffer
	sendAll(&sender{to: &frames}, request, strings.NewReader("input"))
	f.Add(frames.Bytes())
	f.Add([]byte{byte(opening), 0xff, 0xff, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, data []byte) {
		in := bytes.NewReader(data)
		if got, err := new(Door).readRequest(in, nameOf(request)); err == nil && (got.Op != GH || len(got.Args) != 2) {
			t.Fatalf("another request passed under this one's name: %+v", got)
		}
		if read, _ := io.ReadAll(iotest.OneByteReader(&inputReader{from: in})); len(read) > len(data) {
			t.Fatal("more was read than was sent")
		}
	})
}

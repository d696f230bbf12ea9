package checkpoint

import (
	"bytes"
	"compress/flate"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"

	"github.com/elfbot/elfbot/agents/repo"
)

// chunkSize is the unit in which content is stored, once. A large file that changes in places costs only those.
const chunkSize = 256 << 10

// packer holds the buffers for storing content, which are too large to make for each file.
type packer struct {
	chunk      []byte
	packed     bytes.Buffer
	compressor *flate.Writer
}

// errTorn means that a file got shorter while it was read.
var errTorn = errors.New("it changed while it was read")

// keep stores a content, and returns its blob and the bytes that were added.
func (s *Store) keep(r io.Reader, size int64) (blob string, added int64, err error) {
	if s.compressor == nil {
		s.chunk = make([]byte, chunkSize)
		s.compressor, _ = flate.NewWriter(nil, flate.BestSpeed) // fails only for a bad level
	}
	name := repo.NewBlobHash(size)
	var chunks []int64
	for left := size; left > 0 && s.err == nil; left -= chunkSize {
		chunk := s.chunk[:min(left, chunkSize)]
		if _, err := io.ReadFull(r, chunk); err != nil {
			s.dropChunks(chunks)
			if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
				err = errTorn
			}
			return "", 0, err
		}
		name.Write(chunk)
		hash := sha256.Sum256(chunk)
		id := s.number("SELECT id FROM chunks WHERE hash = ?", hash[:])
		if id == 0 {
			s.packed.Reset()
			s.compressor.Reset(&s.packed)
			_, _ = s.compressor.Write(chunk) // a buffer takes all
			_ = s.compressor.Close()
			id = s.exec("INSERT INTO chunks (hash, data) VALUES (?, ?)", hash[:], s.packed.Bytes())
			added += int64(s.packed.Len())
		}
		chunks = append(chunks, id)
	}
	blob = hex.EncodeToString(name.Sum(nil))
	for n, id := range chunks {
		s.exec("INSERT OR IGNORE INTO parts VALUES (?, ?, ?)", blob, n, id)
	}
	return blob, added, nil
}

// dropChunks removes those of the chunks that no content uses.
func (s *Store) dropChunks(ids []int64) {
	for _, id := range ids {
		s.exec("DELETE FROM chunks WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM parts WHERE chunk = ?1)", id)
	}
}

// Copy writes a state's content, and fails at the end if that is not what was stored.
func (s *Store) Copy(w io.Writer, state State) error {
	name := repo.NewBlobHash(state.Size)
	var packed []byte
	var err error
	s.each("SELECT data FROM parts JOIN chunks ON id = chunk WHERE blob = ? ORDER BY n", []any{state.Blob}, []any{&packed}, func() {
		if err == nil {
			_, err = io.Copy(io.MultiWriter(w, name), flate.NewReader(bytes.NewReader(packed)))
		}
	})
	if err = errors.Join(s.err, err); err == nil && hex.EncodeToString(name.Sum(nil)) != state.Blob {
		err = fmt.Errorf("the copy in %s is damaged", s.dir)
	}
	return err
}

// Text returns a state's content; nothing if it has none, or more than most bytes.
func (s *Store) Text(state State, most int64) string {
	var text bytes.Buffer
	if state.Blob == "" || state.Size > most || s.Copy(&text, state) != nil {
		return ""
	}
	return text.String()
}

// Start returns the first few bytes of a state's content.
func (s *Store) Start(state State) (start []byte) {
	for _, packed := range column[[]byte](s, "SELECT data FROM parts JOIN chunks ON id = chunk WHERE blob = ? AND n = 0", state.Blob) {
		start, _ = io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(packed)), 16))
	}
	return start
}

package checkpoint

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
)

// Marker returns a function that gives equal files one short mark, and nothing to a folder or to no file.
// Marks are salted, so that one which leaves the machine cannot confirm a guess at a secret.
func (s *Store) Marker() func(State) string {
	salt := s.fact("salt")
	if salt == "" {
		salt = rand.Text()
		s.setFact("salt", salt)
	}
	return func(state State) string {
		if !state.Exists || state.Mode.IsDir() {
			return ""
		}
		return fmt.Sprintf("%.4x", sha256.Sum256(fmt.Append(nil, salt, state.Mode, state.Blob, state.gist)))
	}
}

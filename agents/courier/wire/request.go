// Package wire is the channel between a sandboxed command and the courier: named pipes, since both
// agents' sandboxes refuse sockets. The courier's end trusts nothing in the folder that holds them.
package wire

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/elfbot/elfbot/call"
)

// Op is what a request asks for.
type Op string

// What the sandbox may ask for.
const (
	Fetch   Op = "fetch" // the streams speak git's upload-pack protocol
	Push    Op = "push"  // the streams speak git's receive-pack protocol
	GH      Op = "gh"
	SignSSH Op = "sign-ssh" // the input is a commit or a tag, and the output its signature
	SignGPG Op = "sign-gpg"
)

// What the hook may ask for, at a door of its own.
const (
	Begin Op = "begin" // a call is about to run
	End   Op = "end"
	Stop  Op = "stop"
)

// StatusNotTheUsers ends a request to sign what someone else commits, such as a test's scratch repository.
const StatusNotTheUsers = 100

// Request opens a conversation.
type Request struct {
	Nonce string `json:"nonce"`
	Op    Op     `json:"op"`
	Call  string `json:"call,omitempty"` // the id of the agent's call that it is part of

	Remote string      `json:"remote,omitempty"`
	URL    string      `json:"url,omitempty"`
	Branch string      `json:"branch,omitempty"`
	Merge  string      `json:"merge,omitempty"` // the ref on Remote that Branch follows
	Args   []string    `json:"args,omitempty"`
	Files  []call.File `json:"files,omitempty"`

	Names  map[string][]string `json:"names,omitempty"` // the acts that the call names, each with the commands that do
	Origin call.Origin         `json:"origin,omitzero"`
}

// The variables through which a command finds its courier.
const (
	DoorVariable  = "ELFBOT_COURIER"
	CallVariable  = "ELFBOT_CALL"
	MarksVariable = "ELFBOT_COURIER_MARKS" // folders of the project, one on a line, in which a caller may leave its mark
)

// nameOf names a conversation after its request, so that nobody can slip another request into it.
func nameOf(request []byte) string {
	sum := sha256.Sum256(request)
	return hex.EncodeToString(sum[:nameLength/2])
}

const (
	nameLength = 32
	doorName   = "door"
	// markPrefix starts the name of the empty file by which a caller shows that it can write to the project.
	markPrefix = ".elfbot-courier-"
)

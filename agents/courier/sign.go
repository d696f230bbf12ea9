package courier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/elfbot/elfbot/agents/courier/wire"
	"github.com/elfbot/elfbot/call"
)

const maxSigned = 1 << 20

var errNotTheUsers = errors.New("it is no commit or tag of the user's")

var signedObject = pattern(`\A(?:tree [0-9a-f]{40,64}\n(?:parent [0-9a-f]{40,64}\n)*author [^\n]*\ncommitter|` +
	`object [0-9a-f]{40,64}\ntype [a-z]+\ntag [^\n]+\ntagger) [^<>\n]* <([^<>\n]+)> \d+ [+-]\d{4}\n`)

// signerOf returns the address of whoever makes a commit or a tag; empty for any other text.
func signerOf(text []byte) string {
	if m := signedObject().FindSubmatch(text); m != nil {
		return string(m[1])
	}
	return ""
}

// signer is the user's program for signing.
func signer(s settings, op wire.Op) string {
	if op == wire.SignSSH {
		return cmp.Or(s.get("gpg.ssh.program"), "ssh-keygen")
	}
	return cmp.Or(s.get("gpg.program", "gpg.openpgp.program"), "gpg")
}

// sign signs a commit or a tag of the user's. The caller chooses neither the key nor what the signature is for.
func (x *exchange) sign(ctx context.Context) error {
	text, err := io.ReadAll(io.LimitReader(x.In, maxSigned+1))
	email := x.settings.get("user.email")
	switch {
	case err != nil:
		return err
	case len(text) > maxSigned:
		return fmt.Errorf("what is to be signed is over the limit of %d MiB", maxSigned>>20)
	case email == "" || !strings.EqualFold(signerOf(text), email):
		return errNotTheUsers
	}
	if _, err := x.ask(ctx, "", call.Act{Step: call.StepSign}); err != nil {
		return err
	}
	program, key := signer(x.settings, x.Op), x.settings.get("user.signingkey")
	var signature string
	if x.Op == wire.SignSSH {
		signature, err = x.signWithSSH(ctx, program, key, text)
	} else {
		signature, err = x.project.with("LC_ALL=C").output(ctx, string(text), expandHome(program),
			"--batch", "--no-tty", "--pinentry-mode=error", "-bsau", cmp.Or(key, "<"+email+">"))
	}
	if err != nil {
		return fmt.Errorf("signing: %w", err)
	}
	_, err = io.WriteString(x.Out, signature)
	return err
}

func (x *exchange) signWithSSH(ctx context.Context, program, key string, text []byte) (string, error) {
	dir, err := os.MkdirTemp(x.workDir(), "sign")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	args, file := []string{"-Y", "sign", "-n", "git", "-f"}, filepath.Join(dir, "object")
	switch public, isKey := strings.CutPrefix(key, "key::"); {
	case isKey || strings.HasPrefix(key, "ssh-"): // the key itself, whose private half an agent holds
		args, err = append(args, file+".pub", "-U"), os.WriteFile(file+".pub", []byte(public), 0o600)
	case filepath.IsAbs(expandHome(key)):
		args = append(args, expandHome(key))
	default:
		return "", errors.New("git's user.signingkey must be a public key, or a key file's whole path")
	}
	if err := errors.Join(err, os.WriteFile(file, text, 0o600)); err != nil {
		return "", err
	}
	if _, err := x.project.output(ctx, "", expandHome(program), append(args, file)...); err != nil {
		return "", err
	}
	signature, err := os.ReadFile(file + ".sig")
	return string(signature), err
}

func expandHome(path string) string {
	if rest, found := strings.CutPrefix(path, "~/"); found {
		home, _ := os.UserHomeDir()
		return filepath.Join(home, rest)
	}
	return path
}

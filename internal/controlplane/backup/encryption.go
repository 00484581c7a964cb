package backup

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"filippo.io/age"
	"filippo.io/age/armor"

	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/plaintext"
)

// ageHeader begins every file of age that is not in ASCII armor.
const ageHeader = "age-encryption.org/"

// Identities are private keys of age.
type Identities []age.Identity

// ErrNeedsIdentity is the error of an encrypted file that no identity was given for.
var ErrNeedsIdentity = errors.New("it is encrypted with age, so it needs the private key")

// ParseIdentities reads a file as age-keygen writes it, or as it is pasted from a password manager.
func ParseIdentities(content []byte) (Identities, error) {
	text, err := plaintext.Decode(content)
	if err != nil {
		return nil, err
	}
	var trimmed bytes.Buffer
	for line := range bytes.Lines(text) {
		fmt.Fprintf(&trimmed, "%s\n", bytes.TrimSpace(line))
	}
	identities, err := age.ParseIdentities(&trimmed)
	if err != nil {
		// The parser's error could quote a key.
		return nil, errors.New("it is not a file of identities such as AGE-SECRET-KEY-1..., with no passphrase")
	}
	return identities, nil
}

type unencrypted struct{ io.Writer }

func (unencrypted) Close() error { return nil }

// encrypt returns a writer that is complete only when it is closed.
func encrypt(out io.Writer, recipients []string) (io.WriteCloser, error) {
	parsed, err := spec.ParseRecipients(recipients)
	if err != nil || len(parsed) == 0 {
		return unencrypted{out}, err
	}
	return age.Encrypt(out, parsed...)
}

// decrypt returns a file's archive, whether or not it is encrypted.
func decrypt(file io.Reader, identities Identities) (*bufio.Reader, error) {
	in := bufio.NewReaderSize(file, bufferSize)
	// A file that is too short for this is found out when its archive is read.
	start, _ := in.Peek(len(armor.Header))
	switch {
	case string(start) == armor.Header:
		file = armor.NewReader(in)
	case bytes.HasPrefix(start, []byte(ageHeader)):
		file = in
	default:
		return in, nil
	}
	if len(identities) == 0 {
		return nil, ErrNeedsIdentity
	}
	archive, err := age.Decrypt(file, identities...)
	if _, wrong := errors.AsType[*age.NoIdentityMatchError](err); wrong {
		return nil, errors.New("none of the identities decrypts it")
	} else if err != nil {
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	return bufio.NewReader(archive), nil
}

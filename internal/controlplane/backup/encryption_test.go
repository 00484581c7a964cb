package backup

import (
	"testing"

	"filippo.io/age"
)

func TestAPastedIdentityIsRead(t *testing.T) {
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	pasted := "\ufeff# a comment\r\n  \r\n  " + identity.String() + " \r\n"
	if identities, err := ParseIdentities([]byte(pasted)); len(identities) != 1 {
		t.Errorf("got %d identities, and %v", len(identities), err)
	}
}

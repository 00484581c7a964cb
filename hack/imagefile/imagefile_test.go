package imagefile

import (
	"archive/tar"
	"bytes"
	"crypto/x509"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestTheImageHasThePublicRootsWhereGoLooks(t *testing.T) {
	program := filepath.Join(t.TempDir(), "garboard")
	if err := os.WriteFile(program, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	layer, err := Garboard("images.test/garboard:1", "amd64", program).layer()
	if err != nil {
		t.Fatal(err)
	}
	for archive := tar.NewReader(bytes.NewReader(layer)); ; {
		header, err := archive.Next()
		if err != nil {
			t.Fatalf("found no roots: %v", err)
		}
		if header.Name != "etc/ssl/certs/ca-certificates.crt" {
			continue
		}
		roots, _ := io.ReadAll(archive)
		if !x509.NewCertPool().AppendCertsFromPEM(roots) || bytes.Count(roots, []byte("BEGIN")) < 50 {
			t.Errorf("the file has only %d bytes of roots", len(roots))
		}
		return
	}
}

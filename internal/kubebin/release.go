package kubebin

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"time"
)

const (
	officialURL    = "https://dl.k8s.io"
	mirrorVariable = "GARBOARD_DOWNLOAD_URL"
	stallLimit     = 20 * time.Second
	// Room for a digest and a file name, but not for whatever a wrong server sends.
	checksumFileLimit = 1024
)

// releaseFolder returns the server of the official binaries, and where it has those of a version.
func releaseFolder(version string) (base, folder *url.URL, err error) {
	if runtime.GOOS != "linux" {
		return nil, nil, errors.New("official server binaries exist only for Linux; build them and pass --binaries")
	}
	base, err = url.Parse(cmp.Or(os.Getenv(mirrorVariable), officialURL))
	if err != nil || base.Host == "" || (base.Scheme != "https" && base.Scheme != "http") {
		return nil, nil, errors.New(mirrorVariable + " is not an http or https URL")
	}
	return base, base.JoinPath("release", "v"+version, "bin", "linux", runtime.GOARCH), nil
}

// checkRelease says why a version cannot be downloaded.
func checkRelease(ctx context.Context, version string) error {
	_, folder, err := releaseFolder(version)
	if err == nil {
		_, err = fetchChecksum(ctx, folder.JoinPath(apiServer+".sha256"))
	}
	return err
}

// fetchRelease downloads the official binaries into dir and names the server.
func fetchRelease(ctx context.Context, o Options, dir string) (origin string, err error) {
	base, folder, err := releaseFolder(o.Version)
	if err != nil {
		return "", err
	}
	fmt.Fprintf(o.Progress, "Downloading Kubernetes %s from %s\n", o.Version, base.Redacted())
	for _, name := range binaryNames {
		want, err := fetchChecksum(ctx, folder.JoinPath(name+".sha256"))
		if errors.Is(err, errNotFound) && name == apiServer {
			return "", fmt.Errorf("no such release for linux/%s: %w", runtime.GOARCH, err)
		}
		if err != nil {
			return "", err
		}
		if err := fetchBinary(ctx, o, folder.JoinPath(name), want, filepath.Join(dir, name)); err != nil {
			return "", err
		}
	}
	return base.Redacted(), nil
}

func fetchChecksum(ctx context.Context, address *url.URL) ([]byte, error) {
	source, err := startTransfer(ctx, address, stallLimit)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	content, err := io.ReadAll(io.LimitReader(source, checksumFileLimit))
	if err != nil {
		return nil, err
	}
	// A mirror made with sha256sum has the file name after the digest.
	if fields := bytes.Fields(content); len(fields) > 0 {
		if sum, err := hex.DecodeString(string(fields[0])); err == nil && len(sum) == sha256.Size {
			return sum, nil
		}
	}
	return nil, fmt.Errorf("%s holds no SHA-256 digest", address.Redacted())
}

func fetchBinary(ctx context.Context, o Options, address *url.URL, want []byte, path string) error {
	source, err := startTransfer(ctx, address, stallLimit)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := checkSpace(path, source.size); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	hash := sha256.New()
	progress := &meter{out: o.Progress, live: o.Live, name: filepath.Base(path), total: source.size}
	defer progress.clear()
	_, err = io.Copy(io.MultiWriter(file, hash, progress), source)
	closeErr := file.Close()
	if err != nil {
		return err
	}
	if closeErr != nil {
		return closeErr
	}
	if got := hash.Sum(nil); !bytes.Equal(got, want) {
		return fmt.Errorf("%s fails its checksum: SHA-256 is %x, not %x", address.Redacted(), got, want)
	}
	progress.finish()
	return nil
}

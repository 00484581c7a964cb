// Package imagefile writes container images as archives, with no container engine.
package imagefile

import (
	"archive/tar"
	"bytes"
	"encoding/pem"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// Image is one layer of programs on nothing.
type Image struct {
	Name, Architecture, User string
	Entrypoint               []string
	// Programs maps paths in the image to files on this machine, and Links to their targets.
	Programs, Links map[string]string
	// Files maps paths in the image to their content.
	Files map[string][]byte
	// Capabilities maps paths in the image to their security.capability attribute.
	Capabilities map[string]string
}

// Garboard is the project's own image.
func Garboard(imageName, architecture, program string) Image {
	const path = "/usr/local/bin/garboard"
	return Image{
		Name:         imageName,
		Architecture: architecture,
		User:         "65532:65532",
		Entrypoint:   []string{path},
		Programs:     map[string]string{path: program},
		Files:        map[string][]byte{"/etc/ssl/certs/ca-certificates.crt": publicRoots()},
	}
}

// publicRoots are Mozilla's, in PEM. One that Mozilla trusts only in part is left out, since PEM cannot say that.
func publicRoots() (text []byte) {
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return text
}

// Write makes an archive that docker load, ctr import and skopeo read. The same input gives the same bytes.
func (i Image) Write(path string) error {
	tag, err := name.NewTag(i.Name)
	if err != nil {
		return err
	}
	layer, err := i.layer()
	if err != nil {
		return err
	}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS:           "linux",
		Architecture: i.Architecture,
		RootFS:       v1.RootFS{Type: "layers"},
		Config: v1.Config{
			User:       i.User,
			Entrypoint: i.Entrypoint,
			Env:        []string{"PATH=/usr/local/bin:/usr/sbin:/usr/bin:/bin"},
		},
	})
	if err == nil {
		image, err = mutate.AppendLayers(image, static.NewLayer(layer, types.DockerUncompressedLayer))
	}
	if err != nil {
		return err
	}
	return tarball.WriteToFile(path, tag, image)
}

func (i Image) layer() ([]byte, error) {
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	for _, path := range slices.Sorted(maps.Keys(i.Programs)) {
		content, err := os.ReadFile(i.Programs[path])
		if err != nil {
			return nil, err
		}
		header := &tar.Header{Name: strings.TrimPrefix(path, "/"), Mode: 0o755, Size: int64(len(content))}
		if capabilities, set := i.Capabilities[path]; set {
			header.PAXRecords = map[string]string{"SCHILY.xattr.security.capability": capabilities}
		}
		if err := add(archive, header, content); err != nil {
			return nil, err
		}
	}
	for _, path := range slices.Sorted(maps.Keys(i.Files)) {
		header := &tar.Header{Name: strings.TrimPrefix(path, "/"), Mode: 0o644, Size: int64(len(i.Files[path]))}
		if err := add(archive, header, i.Files[path]); err != nil {
			return nil, err
		}
	}
	for _, path := range slices.Sorted(maps.Keys(i.Links)) {
		header := &tar.Header{Name: strings.TrimPrefix(path, "/"), Typeflag: tar.TypeSymlink, Linkname: i.Links[path]}
		if err := archive.WriteHeader(header); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return layer.Bytes(), err
}

func add(archive *tar.Writer, header *tar.Header, content []byte) error {
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err := archive.Write(content)
	return err
}

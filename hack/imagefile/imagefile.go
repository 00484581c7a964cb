// Package imagefile writes container images as archives, with no container engine.
package imagefile

import (
	"archive/tar"
	"bytes"
	"encoding/pem"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// Image is one layer of programs on nothing, with a /tmp that anyone may write to.
type Image struct {
	Name, Architecture, User string
	Entrypoint, Args         []string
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
	image, err := i.build(empty.Image, func(content []byte) (v1.Layer, error) {
		return static.NewLayer(content, types.DockerUncompressedLayer), nil
	})
	if err != nil {
		return err
	}
	return tarball.WriteToFile(path, tag, image)
}

// WriteLayout makes a folder in the OCI layout, with one name for several architectures.
func WriteLayout(dir string, images []Image) error {
	tag, err := name.NewTag(images[0].Name)
	if err != nil {
		return err
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	var index v1.ImageIndex = empty.Index
	for _, i := range images {
		image, err := i.build(base, compressedLayer)
		if err != nil {
			return err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: i.Architecture}},
		})
	}
	folder, err := layout.Write(dir, empty.Index)
	if err != nil {
		return err
	}
	return folder.AppendIndex(index, layout.WithAnnotations(map[string]string{
		"org.opencontainers.image.ref.name": tag.TagStr(), "io.containerd.image.name": images[0].Name,
	}))
}

func compressedLayer(content []byte) (v1.Layer, error) {
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }
	return tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
}

func (i Image) build(base v1.Image, pack func(content []byte) (v1.Layer, error)) (v1.Image, error) {
	content, err := i.layer()
	if err != nil {
		return nil, err
	}
	layer, err := pack(content)
	if err != nil {
		return nil, err
	}
	image, err := mutate.ConfigFile(base, &v1.ConfigFile{
		OS:           "linux",
		Architecture: i.Architecture,
		RootFS:       v1.RootFS{Type: "layers"},
		Config: v1.Config{
			User:       i.User,
			Entrypoint: i.Entrypoint,
			Cmd:        i.Args,
			Env:        []string{"PATH=/usr/local/bin:/usr/sbin:/usr/bin:/bin"},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, layer)
}

func (i Image) layer() ([]byte, error) {
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	if err := archive.WriteHeader(&tar.Header{Name: "tmp/", Typeflag: tar.TypeDir, Mode: 0o1777}); err != nil {
		return nil, err
	}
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

package testbed

import (
	"bufio"
	"debug/elf"
	"errors"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/hack/imagefile"
	"github.com/garboard/garboard/internal/controlplane/component"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/spec"
)

// ToolboxImage is busybox, which sleeps unless it is given a command. It is also the pods' sandbox.
const ToolboxImage = Registry + "/toolbox:test"

// bindLowPorts is cap_net_bind_service=ep. The official kube-apiserver and CoreDNS have it, and so
// cannot be started in a container that drops it.
const bindLowPorts = "\x01\x00\x00\x02\x00\x04\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"

// Archive is where the bed keeps an image that it has made, by the last part of its name.
func (b Bed) Archive(name string) string { return b.path("images", name+".tar") }

// writeImages stands the real programs in for the official images: at the same paths, and as root.
func (b Bed) writeImages(binaries string) error {
	toolbox, err := toolboxImage()
	if err != nil {
		return err
	}
	images := []imagefile.Image{toolbox, imagefile.Garboard(GarboardImage, runtime.GOARCH, b.path("bin", "garboard"))}
	plane := spec.Defaults
	plane.ImageRegistry = Registry
	for _, program := range component.Programs {
		image, missing := kubernetesImage(plane, program, binaries)
		images, err = append(images, image), errors.Join(err, missing)
	}
	err = errors.Join(err, os.Mkdir(b.path("images"), 0o755))
	for _, image := range images {
		name, _, _ := strings.Cut(path.Base(image.Name), ":")
		err = errors.Join(err, image.Write(b.Archive(name)))
	}
	return err
}

// kubernetesImage takes a control plane's program from a folder, and an add-on from PATH.
func kubernetesImage(plane v1alpha1.ControlPlaneSpec, program, dir string) (image imagefile.Image, err error) {
	image = imagefile.Image{
		Name:         component.Image(plane, program),
		Architecture: runtime.GOARCH,
		Programs:     map[string]string{},
	}
	at := "/usr/local/bin/" + program
	switch program {
	case "coredns":
		at, dir = "/coredns", ""
		image.Entrypoint, image.Capabilities = []string{at}, map[string]string{at: bindLowPorts}
	case "kube-apiserver":
		image.Capabilities = map[string]string{at: bindLowPorts}
	case "kube-proxy":
		// Without this file nft lists "tcp" as 6, so kube-proxy takes its own entries for stale and deletes them.
		image.Programs["/etc/protocols"] = "/etc/protocols"
		dir, err = "", addProgram(image, "/usr/sbin/nft", "nft")
	}
	return image, errors.Join(err, addProgram(image, at, filepath.Join(dir, program)))
}

// AddKubernetes loads the control plane's images of another version on the bed's own nodes.
func (b Bed) AddKubernetes(version, dir string) error {
	var loading errgroup.Group
	for _, part := range plan.KubernetesParts {
		loading.Go(func() error {
			spec := v1alpha1.ControlPlaneSpec{Version: version, ImageRegistry: Registry}
			image, err := kubernetesImage(spec, "kube-"+string(part), dir)
			archive := b.path(string(part) + "-" + version + ".tar")
			err = errors.Join(err, image.Write(archive))
			for _, node := range b.First(Nodes) {
				err = errors.Join(err, node.Load(archive))
			}
			return err
		})
	}
	return loading.Wait()
}

// AddonArchives returns the images of kube-proxy and CoreDNS, under the names that they have in a version.
func (b Bed) AddonArchives(version string) (archives []string, err error) {
	spec := v1alpha1.ControlPlaneSpec{Version: version, ImageRegistry: Registry}
	for _, program := range []string{"kube-proxy", "coredns"} {
		image, missing := kubernetesImage(spec, program, "")
		archive := b.path(program + "-" + version + ".tar")
		archives, err = append(archives, archive), errors.Join(err, missing, image.Write(archive))
	}
	return archives, err
}

func toolboxImage() (imagefile.Image, error) {
	image := imagefile.Image{
		Name: ToolboxImage, Architecture: runtime.GOARCH, Entrypoint: []string{"/bin/sleep", "1000000"},
		Programs: map[string]string{}, Links: map[string]string{},
	}
	for _, applet := range []string{"sh", "sleep", "cat", "echo", "hostname", "nc", "nslookup", "wget"} {
		image.Links["/bin/"+applet] = "busybox"
	}
	return image, addProgram(image, "/bin/busybox", "busybox")
}

// Distribute packs a program of this machine as an image, and loads it on some nodes.
func (b Bed) Distribute(image, program string, nodes ...Node) error {
	at, archive := "/usr/local/bin/"+filepath.Base(program), b.path(strings.ReplaceAll(image, "/", "-")+".tar")
	err := imagefile.Image{
		Name:         image,
		Architecture: runtime.GOARCH,
		User:         "65532:65532",
		Entrypoint:   []string{at},
		Programs:     map[string]string{at: program},
	}.Write(archive)
	for _, node := range nodes {
		err = errors.Join(err, node.Load(archive))
	}
	return err
}

// addProgram adds a program of this machine, with the libraries that it loads.
func addProgram(image imagefile.Image, at, name string) (err error) {
	image.Programs[at], err = exec.LookPath(name)
	if err != nil {
		return err
	}
	program, err := elf.Open(image.Programs[at])
	if err != nil {
		return err
	}
	defer program.Close()
	// ldd leaves out the loader of a program that needs no library.
	for _, segment := range program.Progs {
		if segment.Type == elf.PT_INTERP {
			loader, _ := bufio.NewReader(segment.Open()).ReadString(0)
			loader = strings.TrimRight(loader, "\x00")
			image.Programs[loader] = loader
		}
	}
	// It fails for a static program, which needs none.
	libraries, _ := output(exec.Command("ldd", image.Programs[at]))
	for word := range strings.FieldsSeq(libraries) {
		if filepath.IsAbs(word) {
			image.Programs[word] = word
		}
	}
	return nil
}

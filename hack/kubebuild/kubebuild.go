// Package kubebuild builds Kubernetes' programs, unmodified, from the modules that hack/kubernetes pins.
package kubebuild

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/garboard/garboard/internal/controlplane/kubeversion"
)

// Module is the folder whose go.mod pins the minor version of a release.
func Module(version string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(file, "..", "..", "kubernetes", kubeversion.MinorVersion(kubeversion.MinorOf(version)))
}

// IsPinned says whether a release can be built.
func IsPinned(version string) bool {
	// Without the file, nothing is pinned.
	module, _ := os.ReadFile(filepath.Join(Module(version), "go.mod"))
	return strings.Contains(string(module), "k8s.io/kubernetes v"+version+" ")
}

// LinkerFlags set the version that a program reports, which Garboard checks.
func LinkerFlags(version string) string {
	return fmt.Sprintf("-ldflags=-s -w -X %[1]s.gitVersion=v%[2]s -X %[1]s.gitMajor=1 -X %[1]s.gitMinor=%[3]d",
		"k8s.io/component-base/version", version, kubeversion.MinorOf(version))
}

// Build puts some of the programs of k8s.io/kubernetes/cmd in a folder.
func Build(ctx context.Context, version, dir string, programs ...string) error {
	args := []string{"build", "-buildvcs=false", LinkerFlags(version), "-o", dir + string(filepath.Separator)}
	for _, program := range programs {
		args = append(args, "k8s.io/kubernetes/cmd/"+program)
	}
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir, cmd.Env = Module(version), append(os.Environ(), "CGO_ENABLED=0")
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("cannot build Kubernetes %s: %w", version, err)
	}
	return nil
}

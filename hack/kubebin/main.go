// Command kubebin prints a folder with the Kubernetes binaries of a version, such as 1.37 or 1.37.2. It
// fetches them as garboard up would. If that fails, it builds them from the module that hack/kubernetes pins.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/garboard/garboard/hack/kubebuild"
	"github.com/garboard/garboard/internal/controlplane/kubeversion"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/kubebin"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) > 2 {
		log.Fatal("usage: kubebin [VERSION]")
	}
	set, err := find(context.Background(), append(os.Args, "")[1])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(filepath.Dir(set.APIServer))
}

// find builds nothing if it is given no version. It then takes the one that a new plane would.
func find(ctx context.Context, version string) (kubebin.Set, error) {
	options := kubebin.Options{Version: spec.NormalVersion(version), Progress: os.Stderr}
	minor := kubeversion.MinorOf(version)
	pinned := kubeversion.RowOf(minor).Version
	switch {
	case version == "":
		options.Version = kubeversion.Default
		options.Version = kubebin.Choose(ctx, options, func(all []string) string { return kubeversion.Newest(all, "") })
		return kubebin.Find(ctx, options)
	case options.Version == kubeversion.MinorVersion(kubeversion.MinorOf(pinned)):
		options.Version = pinned
	}
	if err := (kubeversion.Release{Version: options.Version}).CheckSupported(false); err != nil {
		return kubebin.Set{}, err
	}
	set, err := kubebin.Find(ctx, options)
	if err == nil {
		return set, nil
	}
	if options.Version != pinned || !kubebuild.IsPinned(pinned) {
		return set, fmt.Errorf("%w; the version of 1.%d that is tested is %s", err, minor, pinned)
	}
	log.Printf("%v\nBuilding Kubernetes %s from its module, which takes several minutes", err, pinned)
	return kubebin.Store(ctx, options, func(dir string) error {
		return kubebuild.Build(ctx, pinned, dir, "kube-apiserver", "kube-controller-manager", "kube-scheduler")
	})
}

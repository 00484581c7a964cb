package kubebuild

import (
	"testing"

	"github.com/garboard/garboard/internal/controlplane/kubeversion"
)

func TestEachVersionThatNoPackageHasIsPinned(t *testing.T) {
	const lastPackaged = 34
	for minor := lastPackaged + 1; minor <= kubeversion.MinorOf(kubeversion.Default); minor++ {
		if version := kubeversion.RowOf(minor).Version; !IsPinned(version) {
			t.Errorf("%s does not pin %s", Module(version), version)
		}
	}
}

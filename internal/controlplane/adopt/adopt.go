// Package adopt makes a backup out of another cluster's etcd snapshot and keys. It changes neither.
package adopt

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/backup"
	"github.com/garboard/garboard/internal/etcdfile"
)

// DefaultPrefix is where an API server keeps its objects in etcd, unless it is told otherwise.
const DefaultPrefix = "/registry"

// Source is a cluster that is to be adopted.
type Source struct {
	// Snapshot, PKI and EncryptionConfig are paths. The last may be empty.
	Snapshot, PKI, EncryptionConfig string
	Prefix                          string
	// Given is what the user has said of the new plane. It counts where the cluster's data says nothing.
	Given v1alpha1.ControlPlaneSpec
}

// Cluster is one that has been read and checked. The caller closes it.
type Cluster struct {
	*backup.Verified
	// Objects counts the keys that were copied, and Nodes those that are Nodes.
	Objects, Nodes int
	// Warnings say what is not carried over.
	Warnings []string
}

// Read checks all that a plane needs, and copies the data in the form that Garboard stores.
func (s Source) Read(now time.Time) (*Cluster, error) {
	bundle, err := readKeys(s.PKI, now)
	if err != nil {
		return nil, err
	}
	keys, err := bundle.Parse()
	if err != nil {
		return nil, err
	}
	providers, err := readProviders(s.EncryptionConfig)
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", s.EncryptionConfig, err)
	}
	c := &Cluster{}
	err = etcdfile.Read(s.Snapshot, func(file *etcdfile.Reader) error {
		data := &data{file: file, prefix: "/" + strings.Trim(s.Prefix, "/") + "/", providers: providers}
		if err := data.checkPrefix(); err != nil {
			return err
		}
		manifest, err := c.describe(data, s.Given)
		if err = cmp.Or(err, c.checkKeys(data, keys)); err != nil {
			return err
		}
		if c.Verified, err = backup.Assemble(c.copier(data, keys.Encryption[0])); err != nil {
			return err
		}
		c.Keys, c.Time = bundle, now.UTC().Truncate(time.Second)
		c.Spec, c.Endpoint, c.Lineage = manifest.Spec, manifest.Endpoint, manifest.Lineage
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", s.Snapshot, err)
	}
	return c, nil
}

// Keep puts back what nodes and tokens depend on, after an edit has replaced the spec.
func (c *Cluster) Keep(s *v1alpha1.ControlPlaneSpec) {
	s.Addons.KubeProxy.Disabled, s.Addons.CoreDNS.Disabled = true, true
	s.Kubelet, s.Version = cmp.Or(s.Kubelet, c.Spec.Kubelet), cmp.Or(s.Version, c.Spec.Version)
	s.Endpoint.ExtraNames = joined(s.Endpoint.ExtraNames, c.Spec.Endpoint.ExtraNames)
	s.APIServer.ExtraArgs = joined(s.APIServer.ExtraArgs, c.Spec.APIServer.ExtraArgs)
	s.ControllerManager.ExtraArgs = joined(s.ControllerManager.ExtraArgs, c.Spec.ControllerManager.ExtraArgs)
}

func joined(own, more []string) []string {
	own = slices.Clone(own)
	for _, item := range more {
		if !slices.Contains(own, item) {
			own = append(own, item)
		}
	}
	return own
}

func (c *Cluster) warn(warning string) { c.Warnings = append(c.Warnings, warning) }

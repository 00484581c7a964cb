package adopt

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/etcdfile"
	"github.com/garboard/garboard/internal/plaintext"
)

// leftBehind are the keys by which the old API servers are found, as prefixes if they end in a slash.
var leftBehind = []string{
	"masterleases/", "peerserverleases/", "services/endpoints/default/kubernetes", "endpointslices/default/kubernetes",
}

// data is one cluster's keys in a snapshot, which may have those of others too. A name is a key without the prefix.
type data struct {
	file      *etcdfile.Reader
	prefix    string
	providers providers
}

// checkPrefix refuses one under which there is no cluster, since the plane would start empty.
func (d *data) checkPrefix() error {
	const mark = "namespaces/kube-system"
	if d.file.Get(d.prefix+mark) != nil {
		return nil
	}
	var prefixes []string
	for _, key := range d.file.Keys() {
		if prefix, found := strings.CutSuffix(key, "/"+mark); found {
			prefixes = append(prefixes, prefix)
		}
	}
	if len(prefixes) == 0 {
		return errors.New("it has no Kubernetes cluster")
	}
	return fmt.Errorf("it has no namespaces under the prefix %s; give --prefix with one of: %s",
		strings.TrimSuffix(d.prefix, "/"), strings.Join(prefixes[:min(len(prefixes), 50)], ", "))
}

// names returns those that begin alike, in the order of their last writes.
func (d *data) names(beginning string) (names []string) {
	for _, key := range d.file.Keys() {
		if strings.HasPrefix(key, d.prefix+beginning) {
			names = append(names, strings.TrimPrefix(key, d.prefix))
		}
	}
	return names
}

// decode leaves the object empty if there is none of the name.
func (d *data) decode(name string, into runtime.Object) error {
	stored := d.file.Get(d.prefix + name)
	if stored == nil {
		return nil
	}
	plain, err := d.providers.decrypt(d.prefix+name, stored.Value)
	if err != nil {
		return err
	}
	if err := runtime.DecodeInto(scheme.Codecs.UniversalDeserializer(), plain, into); err != nil {
		return fmt.Errorf("%s cannot be decoded", d.prefix+name)
	}
	return nil
}

// copier copies the objects under the default prefix, with their revisions. It encrypts the Secrets, and nothing else.
func (c *Cluster) copier(d *data, key pki.SecretKey) func(*etcdfile.Editor) (int64, error) {
	return func(editor *etcdfile.Editor) (int64, error) {
		decrypted := map[string]bool{}
		for _, name := range d.names("") {
			if slices.ContainsFunc(leftBehind, func(left string) bool {
				return left == name || left == path.Dir(name)+"/"
			}) {
				continue
			}
			object := d.file.Get(d.prefix + name)
			resource, _, _ := strings.Cut(name, "/")
			if resource != "secrets" && bytes.HasPrefix(object.Value, []byte(encryptedPrefix)) {
				decrypted[resource] = true
			}
			var err error
			if object.Value, err = d.providers.decrypt(d.prefix+name, object.Value); err == nil &&
				resource == "secrets" {
				object.Value, err = encrypt(key, object.Value)
			}
			object.Key = []byte(DefaultPrefix + "/" + name)
			if err = cmp.Or(err, d.file.CopyTo(editor, d.prefix+name, object)); err != nil {
				return 0, err
			}
			if c.Objects++; resource == "minions" {
				c.Nodes++
			}
		}
		if len(decrypted) > 0 {
			c.warn("Garboard encrypts only Secrets, so these are stored in the clear from now on: " +
				plaintext.Some(slices.Sorted(maps.Keys(decrypted))))
		}
		if others := d.countOthers(); others > 0 {
			c.warn("the snapshot has " + plaintext.Count(others, "key") + " outside " + d.prefix +
				", which the plane does not get")
		}
		return d.file.Revision, nil
	}
}

// countOthers leaves out the key by which API servers agree on compactions.
func (d *data) countOthers() (others int) {
	for _, key := range d.file.Keys() {
		if !strings.HasPrefix(key, d.prefix) && key != "compact_rev_key" {
			others++
		}
	}
	return others
}

package sim

import (
	"context"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/publish"
	"github.com/garboard/garboard/internal/member/control"
)

// secretCount is how many Secrets a cluster has.
const secretCount = 4

// secrets has the key that each Secret is encrypted with. history has those that only earlier revisions need.
type secrets struct {
	current [secretCount]string
	history []string
	// guarded means that a webhook refuses every update of the first Secret.
	guarded bool
}

func secretsUnder(bundle pki.Bundle) (s secrets) {
	// The simulator's own bundles are whole.
	keys, _ := bundle.Parse()
	for at := range s.current {
		s.current[at] = string(keys.Encryption[0].Secret)
	}
	return s
}

func (s *secrets) write(at int, key string) {
	if old := s.current[at]; old != key && old != "" && !slices.Contains(s.history, old) {
		s.history = append(slices.Clone(s.history), old)
	}
	s.current[at] = key
}

// credentials are the keys that an instance was started with, as its files have them.
type credentials struct {
	// presents has the CA of each of its certificates and the key of its tokens, and accepts all that it trusts.
	presents, accepts map[pki.Key][]string
	// encryption has the key that encrypts first.
	encryption []string
}

// roles says which key each file of an instance is from.
var roles = map[string]struct {
	key      pki.Key
	presents bool
}{
	"member.crt": {v1alpha1.KeyEtcdCA, true}, "etcd-client.crt": {v1alpha1.KeyEtcdCA, true},
	"etcd-ca.crt": {v1alpha1.KeyEtcdCA, false}, "serving.crt": {v1alpha1.KeyCA, true},
	"signing-ca.crt": {v1alpha1.KeyCA, true}, "ca.crt": {v1alpha1.KeyCA, false},
	"front-proxy-client.crt": {v1alpha1.KeyFrontProxyCA, true}, "front-proxy-ca.crt": {v1alpha1.KeyFrontProxyCA, false},
	"service-account.key": {v1alpha1.KeyServiceAccount, true},
	"service-account.pub": {v1alpha1.KeyServiceAccount, false},
}

func credentialsOf(part plan.Part, files map[string][]byte) credentials {
	c := credentials{presents: map[pki.Key][]string{}, accepts: map[pki.Key][]string{}}
	for name, role := range roles {
		content := files["garboard-"+name]
		if part == plan.Gateway || content == nil {
			continue
		}
		if ids := identify(role.key, content, role.presents); role.presents {
			c.presents[role.key] = append(c.presents[role.key], ids[0])
		} else {
			c.accepts[role.key] = ids
		}
	}
	var config struct {
		Resources []struct {
			Providers []struct {
				Secretbox struct{ Keys []struct{ Secret []byte } }
			}
		}
	}
	if json.Unmarshal(files["garboard-encryption.json"], &config) == nil {
		for _, key := range config.Resources[0].Providers[0].Secretbox.Keys {
			c.encryption = append(c.encryption, string(key.Secret))
		}
	}
	return c
}

// identify returns an ID for each key in a file, or for the issuer of each certificate. Garboard has rendered the file.
func identify(key pki.Key, content []byte, byIssuer bool) (ids []string) {
	if key == v1alpha1.KeyServiceAccount {
		parsed, _ := keyutil.ParsePublicKeysPEM(content)
		for _, public := range parsed {
			der, _ := x509.MarshalPKIXPublicKey(public)
			ids = append(ids, string(der))
		}
		return ids
	}
	certificates, _ := cert.ParseCertsPEM(content)
	for _, c := range certificates {
		if byIssuer && !c.IsCA {
			ids = append(ids, string(c.AuthorityKeyId))
		} else {
			ids = append(ids, string(c.SubjectKeyId))
		}
	}
	return ids
}

// refuses returns a key of which another instance presents a generation that this one does not accept.
func (c credentials) refuses(other credentials) pki.Key {
	for key, accepted := range c.accepts {
		for _, id := range other.presents[key] {
			if !slices.Contains(accepted, id) {
				return key
			}
		}
	}
	return ""
}

// writeSecrets has one of the API servers write one of the Secrets, of which the first two never change.
func (w *world) writeSecrets(c *cluster) {
	servers := w.all(func(m *machine) bool { return m.part == plan.APIServer && m.answers() && m.cluster == c.id })
	if len(servers) == 0 || !w.quorum(c) {
		return
	}
	turn := int(w.now.Unix())
	for at, key := range c.secrets.current {
		if key == "" || at == 2+turn%2 {
			c.secrets.write(at, servers[turn%len(servers)].credentials.encryption[0])
		}
	}
}

// checkKeys wants every Secret to be readable, with the stored keys and by every API server, and all
// instances to accept each other.
func (s *Simulator) checkKeys() {
	plane := s.plane()
	c := s.clusterOf(plane)
	if c == nil {
		return
	}
	running := s.all(func(m *machine) bool {
		return m.process != nil && !m.nodeLost &&
			(m.part == plan.Etcd && s.belongs(m) || m.part != plan.Etcd && m.cluster == c.id)
	})
	stored := s.storedEncryptionKeys(plane.Keyring.Active())
	for _, key := range append(c.secrets.current[:], c.secrets.history...) {
		s.harmIf(key != "" && !slices.Contains(stored, key), "a Secret needs a key that is not stored")
		for _, m := range running {
			s.harmIf(key != "" && m.part == plan.APIServer && !slices.Contains(m.credentials.encryption, key),
				"an API server cannot read a Secret")
		}
	}
	for _, m := range running {
		for _, other := range running {
			if key := m.credentials.refuses(other.credentials); key != "" {
				s.harmIf(true, fmt.Sprintf("%s refuses the %s of %s", m.name, key, other.name))
			}
		}
	}
}

func (s *Simulator) storedEncryptionKeys(generation int) (keys []string) {
	for name, content := range s.keys[generation] {
		if !strings.HasSuffix(name, pki.EncryptionKey) {
			continue
		}
		for _, line := range strings.Fields(string(content)) {
			// What cannot be decoded decrypts nothing.
			secret, _ := base64.StdEncoding.DecodeString(line[strings.IndexByte(line, ':')+1:])
			keys = append(keys, string(secret))
		}
	}
	return keys
}

// OwnCA is nil unless the user has supplied one.
func (s *Simulator) OwnCA(context.Context, v1alpha1.ControlPlaneSpec) (*pki.OwnCA, error) {
	return s.ownCA, nil
}

func (c connection) secretsVia(via control.Address) (*secrets, error) {
	m, err := c.reach(via)
	if err != nil || m.data == nil || !c.inSync(m) {
		return nil, errSilent
	}
	return &m.data.cluster.secrets, nil
}

func (c connection) StaleSecrets(
	_ context.Context, via control.Address, _ string,
) (stale []types.NamespacedName, _ error) {
	stored, err := c.secretsVia(via)
	if err != nil {
		return nil, err
	}
	for at, key := range stored.current {
		if key != string(c.keys.Encryption[0].Secret) {
			stale = append(stale, types.NamespacedName{Namespace: "default", Name: strconv.Itoa(at)})
		}
	}
	return stale, nil
}

func (c connection) DropHistory(_ context.Context, via control.Address) error {
	stored, err := c.secretsVia(via)
	if err != nil {
		return err
	}
	return c.write(func() error {
		stored.history = nil
		return nil
	})
}

func (c connection) RewriteSecret(_ context.Context, server string, name types.NamespacedName) error {
	m, err := c.reachURL(server)
	plane := c.clusterOf(c.plane())
	if err != nil || plane == nil || !c.quorum(plane) {
		return errSilent
	}
	at, _ := strconv.Atoi(name.Name)
	if at == 0 && plane.secrets.guarded {
		return errors.New("a webhook denied the request")
	}
	return c.write(func() error {
		plane.secrets.write(at, m.credentials.encryption[0])
		return nil
	})
}

func (c connection) Dependents(_ context.Context, _ string, survey publish.Survey) ([]v1alpha1.KeyDependents, error) {
	if !survey.OldCA || c.staleNodes == 0 {
		return nil, c.serves()
	}
	return []v1alpha1.KeyDependents{{Kind: "Node", Count: c.staleNodes}}, c.serves()
}

// Changes is not simulated, because it decides no step.
func (connection) Changes(context.Context, control.Address, int64) (control.Changes, error) {
	return control.Changes{}, errors.ErrUnsupported
}

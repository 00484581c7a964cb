package component

import (
	"errors"
	"fmt"
	"time"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/plan"
)

// filePrefix keeps Garboard's files apart from the user's, whose names may not begin with it.
const filePrefix = "garboard-"

// builder collects one instance's files and errors, so that each part's code reads as a list of flags.
type builder struct {
	spec v1alpha1.ControlPlaneSpec
	keys *pki.Keys
	now  time.Time
	// describeOnly puts a description in place of each certificate, so that the result is the same every time.
	describeOnly bool

	files map[string][]byte
	err   error
}

func (b *builder) build(part plan.Part, site Site) (Rendered, error) {
	b.files = map[string][]byte{}
	if Of(part).settings != nil {
		for _, file := range Settings(&b.spec, part).Files {
			b.files[file.Name] = []byte(file.Content)
		}
	}
	rendered := Rendered{Args: Of(part).render(b, site), Files: b.files}
	if site.Tunnel != nil {
		rendered.TunnelArgs = b.tunnelServer(site)
	}
	return rendered, b.err
}

func (b *builder) file(name string, content []byte) string {
	b.files[filePrefix+name] = content
	return filePrefix + name
}

func (b *builder) generated(name string, generate func() ([]byte, error)) string {
	content, err := generate()
	b.err = errors.Join(b.err, err)
	return b.file(name, content)
}

func (b *builder) certificate(name string, ca pki.Authority, identity pki.Identity) (certFile, keyFile string) {
	if b.describeOnly {
		return b.file(name+".crt", fmt.Append(nil, identity, ca.Cert)), b.file(name+".key", nil)
	}
	pair, err := ca.Issue(identity, b.now)
	b.err = errors.Join(b.err, err)
	return b.file(name+".crt", pair.Cert), b.file(name+".key", pair.Key)
}

func (b *builder) kubeconfig(program, server string) string {
	return b.kubeconfigAs("kubeconfig", program, server, pki.Client("system:"+program))
}

func (b *builder) kubeconfigAs(file, program, server string, identity pki.Identity) string {
	return b.generated(file, func() ([]byte, error) {
		if b.describeOnly {
			return fmt.Append(nil, server, identity, b.keys.Cluster.Cert), nil
		}
		return b.keys.Cluster.Kubeconfig(program, server, identity, b.now)
	})
}

// emulating adds the flag by which a Kubernetes program behaves as an older version.
func (b *builder) emulating(owned flags) flags {
	if b.spec.EmulatedVersion != "" {
		owned["emulated-version"] = b.spec.EmulatedVersion
	}
	return owned
}

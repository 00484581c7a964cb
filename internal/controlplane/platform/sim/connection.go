package sim

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"syscall"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/garboard/garboard/internal/controlplane/engine"
	"github.com/garboard/garboard/internal/controlplane/etcdadmin"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/member/control"
)

// connection is an engine.Connection. The methods that only read change nothing, since the engine
// calls them from several goroutines.
type connection struct {
	*Simulator
	keys        *pki.Keys
	credentials credentials
}

func (s *Simulator) connect(keys *pki.Keys) connection {
	files := map[string][]byte{"garboard-etcd-ca.crt": keys.Etcd.Trusted, "garboard-etcd-client.crt": keys.Etcd.Cert}
	return connection{Simulator: s, keys: keys, credentials: credentialsOf("", files)}
}

var errSilent = errors.New("it does not answer")

func (c connection) reach(address control.Address) (*machine, error) {
	switch m := c.find(address.Host); {
	case m == nil || m.process == nil:
		return nil, syscall.ECONNREFUSED
	case !m.answers() || m.name == c.unheard:
		return nil, errSilent
	case m.part == plan.Etcd &&
		(m.credentials.refuses(c.credentials) != "" || c.credentials.refuses(m.credentials) != ""):
		return nil, errors.New("its certificate is of another CA")
	default:
		return m, nil
	}
}

func (c connection) Status(_ context.Context, address control.Address) (control.Status, error) {
	m, err := c.reach(address)
	if err != nil {
		return control.Status{}, err
	}
	p, d := m.process, m.data
	status := control.Status{Traffic: p.traffic, Stopping: p.stopping, AwaitsSnapshot: d == nil}
	switch {
	case d == nil:
		return status, nil
	case p.salvaging:
		status.LogDamaged, status.Revision, status.Problem = true, d.revision(), "a record has a bad checksum"
		return status, nil
	}
	status.ID, status.ClusterID, status.Members = d.memberID, d.cluster.id, slices.Clone(d.cluster.peers)
	status.InSync, status.Ready, status.Leader = c.inSync(m), c.ready(m), d.cluster.leader == m
	status.Applied, status.Revision, status.Alarm = uint64(d.revision()), d.revision(), d.cluster.alarm
	status.DatabaseBytes, status.DatabaseInUse, status.Quota, status.DataLost = d.bytes, d.inUse, p.quota, d.wiped
	status.Defragmenting, status.DefragmentedAt = p.defragmenting, p.defragmentedAt
	if p.defragmentedAt != 0 {
		status.Defragmented = c.now.Sub(p.defragmented)
	}
	return status, nil
}

func (c connection) Hash(_ context.Context, address control.Address, _ int64) (control.Hash, error) {
	m, err := c.reach(address)
	if err != nil || !c.inSync(m) || c.hashesFail {
		return control.Hash{}, errSilent
	}
	return control.Hash{Sum: m.data.flaw}, nil
}

func (c connection) Snapshot(_ context.Context, address control.Address) (control.Snapshot, error) {
	m, err := c.reach(address)
	if err != nil || m.data == nil {
		return control.Snapshot{}, errSilent
	}
	content := fmt.Sprintf("the data of %s with the flaw %d", m.name, m.data.flaw)
	return control.Snapshot{
		ReadCloser: io.NopCloser(strings.NewReader(content)), Size: int64(len(content)),
		Revision: m.data.revision(), InSync: c.inSync(m),
	}, nil
}

func (c connection) Probe(_ context.Context, _ plan.Part, address control.Address) engine.Probe {
	m, err := c.reach(address)
	if err != nil {
		return engine.Unanswered(err)
	}
	return engine.Probe{Answered: true, Ready: c.ready(m), Stopping: m.process.stopping}
}

// Act does as it is told, however unwise. It refuses only what etcd would.
func (c connection) Act(_ context.Context, action plan.Action, subject etcdadmin.Subject, via control.Address) error {
	m, err := c.reach(via)
	if err != nil {
		return err
	}
	return c.write(func() error {
		switch action {
		case plan.Drain:
			m.process.traffic = control.Draining
		case plan.Resume:
			m.process.traffic = control.Serving
		case plan.Disarm:
			m.data.cluster.alarm = ""
		case plan.Defragment:
			m.process.defragmenting = true
			if m.data.cluster.voters() > 1 {
				m.process.traffic = control.Drained
			}
		default:
			return c.changeMembership(m.data.cluster, action, subject.Address.Host)
		}
		return nil
	})
}

func (w *world) changeMembership(c *cluster, action plan.Action, name string) error {
	peer, listed := c.peerOf(name)
	at, member := slices.Index(c.peers, peer), w.find(name)
	switch {
	case !w.quorum(c):
		return errors.New("etcd has no quorum")
	case action == plan.Add && len(c.peers)-c.voters() >= plan.MaxLearners:
		return errors.New("etcd has too many learners")
	case action == plan.Add && !listed:
		c.peers = append(c.peers, control.Peer{
			ID: uint64(w.nextID()), URL: addressOf(name).PeerURL().String(), Learner: true,
		})
	case action == plan.Promote && peer.Learner:
		c.peers[at].Learner, member.data.everVoted = false, true
	case action == plan.Remove && listed:
		c.peers = slices.Delete(c.peers, at, at+1)
		if member != nil && member.data != nil {
			member.data.removedAt = w.now
		}
	default:
		return fmt.Errorf("etcd cannot %s %s", action, name)
	}
	return nil
}

func (c connection) serves() error {
	if c.countReady(plan.APIServer) == 0 || c.countReady(plan.Etcd) == 0 {
		return errSilent
	}
	return nil
}

func (c connection) Kubelets(context.Context, string) (map[string]string, error) {
	return nil, c.serves()
}

func (c connection) reachURL(server string) (*machine, error) {
	location, err := url.Parse(server)
	if err != nil {
		return nil, err
	}
	return c.reach(addressOf(location.Hostname()))
}

func (c connection) ColdResources(_ context.Context, server, _ string) ([]string, error) {
	m, err := c.reachURL(server)
	if err != nil || !c.cold(m) {
		return nil, err
	}
	return []string{"configmaps"}, nil
}

func partOfLease(name string) plan.Part { return plan.Part(strings.TrimPrefix(name, "kube-")) }

func (c connection) Lease(_ context.Context, _ string, name types.NamespacedName) (*coordinationv1.Lease, error) {
	l := c.leases[partOfLease(name.Name)]
	return &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: name.Name},
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity: new(l.holder), RenewTime: &metav1.MicroTime{Time: l.renewed},
		},
	}, c.serves()
}

func (c connection) ReleaseLease(_ context.Context, _ string, read *coordinationv1.Lease) error {
	return c.write(func() error {
		l := c.leases[partOfLease(read.Name)]
		if !l.renewed.Equal(read.Spec.RenewTime.Time) {
			return plan.Later("the Lease has changed")
		}
		holds := func(m *machine) bool { return m.process != nil && m.process.id == l.holder }
		rivals := c.all(func(m *machine) bool { return m.part == partOfLease(read.Name) })
		c.harmIf(slices.ContainsFunc(rivals, holds) && len(rivals) > 1, "the Lease of a running leader was released")
		l.holder = ""
		return nil
	})
}

func (connection) Close() {}

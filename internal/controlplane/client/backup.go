package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/backup"
	"github.com/garboard/garboard/internal/controlplane/engine"
	"github.com/garboard/garboard/internal/controlplane/etcdadmin"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/member/control"
)

// statusLimit allows for a port-forward through a distant API server.
const statusLimit = 10 * time.Second

// Route is how a command reaches a plane's members.
type Route struct {
	AddressOf func(state.Instance) control.Address
	// ServerName is expected in the members' certificates. If it is empty, the host that is called is.
	ServerName string
	// Dial is nil for plain TCP.
	Dial control.Dial
}

func (r Route) connect(bundle pki.Bundle) (*etcdadmin.Admin, error) {
	keys, err := bundle.Parse()
	if err != nil {
		return nil, err
	}
	return etcdadmin.New(keys, r.ServerName, r.Dial), nil
}

// BackupSource asks each member how it is, and returns a source that reads from the best.
func (r Route) BackupSource(
	ctx context.Context, ref plan.Ref, plane *state.Plane, activeKeys func(context.Context) (pki.Bundle, error),
) (backup.Source, error) {
	bundle, err := activeKeys(ctx)
	if err != nil {
		return backup.Source{}, err
	}
	etcd, err := r.connect(bundle)
	if err != nil {
		return backup.Source{}, err
	}
	members := plane.Where(func(i state.Instance) bool { return i.Role == plan.Voter || i.Role == plan.Learner })
	observed := plan.Observed{Members: make([]plan.Member, len(members))}
	failures, addresses := make([]error, len(members)), map[string]control.Address{}
	var asked sync.WaitGroup
	for at, member := range members {
		addresses[member.Name] = r.AddressOf(member)
		asked.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, statusLimit)
			defer cancel()
			answer, err := etcd.Status(ctx, r.AddressOf(member))
			seen := plan.Instance{Name: member.Name, Ready: answer.Ready}
			observed.Members[at], failures[at] = engine.DescribeMember(member, seen, answer), err
		})
	}
	asked.Wait()
	if len(observed.BackupSources()) == 0 {
		if failure := cmp.Or(failures...); failure != nil {
			return backup.Source{}, fmt.Errorf("%w: %w", engine.ErrNoBackupSource, failure)
		}
		return backup.Source{}, engine.ErrNoBackupSource
	}
	source := backup.SourceOf(ref, plane, bundle)
	source.Snapshot = func(ctx context.Context) (backup.Snapshot, error) {
		snapshot, err := engine.SnapshotOf(ctx, etcd, observed, addresses)
		if err != nil {
			return snapshot, err
		}
		// The snapshot must have no Secret that was encrypted with a later key.
		now, err := activeKeys(ctx)
		if err == nil && slices.Contains(now.Differs(bundle), v1alpha1.KeyEncryption) {
			err = errors.New("the encryption key has just changed; run the command again")
		}
		if err != nil {
			snapshot.Close()
		}
		return snapshot, err
	}
	return source, nil
}

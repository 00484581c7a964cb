package etcdadmin

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/apimachinery/pkg/types"

	"github.com/garboard/garboard/internal/member/control"
	"github.com/garboard/garboard/internal/sleep"
)

const (
	secretsPrefix = "/registry/secrets/"
	// secretsPerPage is small, because a Secret can have 1 MiB.
	secretsPerPage = 32
	// staleLimit bounds the names that are returned at once.
	staleLimit = 10_000
	// watchLag is more than an API server's watch on etcd, or a continuous backup, is usually behind.
	watchLag = 6 * time.Second
)

// StaleSecrets returns up to 10,000 Secrets whose stored value does not begin with a key's prefix.
func (a *Admin) StaleSecrets(ctx context.Context, via control.Address, prefix string) ([]types.NamespacedName, error) {
	client, err := a.etcdClient(via)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	var stale []types.NamespacedName
	end := clientv3.WithRange(clientv3.GetPrefixRangeEnd(secretsPrefix))
	for from := secretsPrefix; len(stale) < staleLimit; {
		page, err := client.Get(ctx, from, end, clientv3.WithLimit(secretsPerPage))
		if err != nil {
			return nil, err
		}
		for _, stored := range page.Kvs {
			if from = string(stored.Key) + "\x00"; !bytes.HasPrefix(stored.Value, []byte(prefix)) {
				namespace, name, _ := strings.Cut(strings.TrimPrefix(string(stored.Key), secretsPrefix), "/")
				stale = append(stale, types.NamespacedName{Namespace: namespace, Name: name})
			}
		}
		if !page.More {
			break
		}
	}
	return stale, nil
}

// DropHistory compacts all revisions up to the present one. It lets the watches pass that revision first.
func (a *Admin) DropHistory(ctx context.Context, via control.Address) error {
	client, err := a.etcdClient(via)
	if err != nil {
		return err
	}
	defer client.Close()
	present, err := client.Get(ctx, secretsPrefix)
	if err != nil {
		return err
	}
	sleep.For(ctx, watchLag)
	_, err = client.Compact(ctx, present.Header.Revision, clientv3.WithCompactPhysical())
	if errors.Is(err, rpctypes.ErrCompacted) {
		return nil
	}
	return err
}

package reap

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/reap/leftover"
)

const (
	// workMargin is how long before the end of a hold its last calls begin.
	workMargin = 250 * time.Millisecond
	// A write of a pool costs in proportion to the pool's size. So each write frees a share of the pool's leaks, and
	// at least smallestWrite of them.
	smallestWrite = 500
	writesPerPool = 4
	// fruitlessHolds in a row end the work on a pool.
	fruitlessHolds = 5
)

// freeAddresses returns the longest hold of a Lease.
//
// An address is confirmed and loses its reservation under the Lease, and only then its entry. In between
// the entry alone keeps it, which is a normal state to the CNI and one that the next run finishes.
// The other order would leave reservations on which every add stumbles.
func (r *Reaper) freeAddresses(ctx context.Context, items []*Item) (longest time.Duration) {
	type group struct {
		pool  *leftover.Pool
		lease types.NamespacedName
	}
	groups, leases, order := map[group][]*Item{}, map[types.NamespacedName]*lease{}, []group{}
	for _, item := range items {
		key := group{item.Claim.Pool, item.Claim.Lease}
		if groups[key] == nil {
			order, leases[key.lease] = append(order, key), newLease(r.Client, key.lease)
		}
		groups[key] = append(groups[key], item)
	}
	for _, key := range order {
		for some := range slices.Chunk(groups[key], max(smallestWrite, len(groups[key])/writesPerPool+1)) {
			f := &freeing{client: r.Client, pool: key.pool, unconfirmed: some}
			if err := f.run(ctx, leases[key.lease]); ctx.Err() == nil {
				for _, item := range slices.Concat(f.unconfirmed, f.confirmed) {
					item.settle(Failed, err)
				}
			}
			r.announce(some, "address", "addresses")
		}
		longest = max(longest, leases[key.lease].longest)
	}
	return longest
}

// freeing is some addresses of one pool on their way out. With no pool, they are reservations alone.
type freeing struct {
	client                 *cluster.Client
	pool                   *leftover.Pool
	unconfirmed, confirmed []*Item
	// current is the pool as it was last read under the Lease.
	current *cluster.IPPool
	// touched has the claims whose reservation may have been deleted.
	touched sync.Map
}

func (f *freeing) run(ctx context.Context, l *lease) (err error) {
	for fruitless := 0; len(f.unconfirmed)+len(f.confirmed) > 0; {
		before := 2*len(f.unconfirmed) + len(f.confirmed)
		if err := l.hold(ctx, func(held context.Context) { err = f.work(held, l.quiet) }); err != nil {
			return err
		}
		fruitless++
		if 2*len(f.unconfirmed)+len(f.confirmed) < before {
			fruitless = 0
		}
		givesUp := fruitless == fruitlessHolds
		if err != nil && (givesUp || !cluster.Passing(err)) {
			return err
		}
		if givesUp {
			return errors.New("the API server is too slow to confirm it while the Lease is held")
		}
	}
	return nil
}

// read spares a large pool while no one else has had the Lease. A write from an old copy would only conflict.
func (f *freeing) read(held context.Context, quiet bool) (*cluster.IPPool, error) {
	if quiet && f.current != nil {
		return f.current, nil
	}
	f.current = nil
	if f.pool == nil {
		return &cluster.IPPool{}, nil
	}
	object, err := f.client.Get(held, cluster.Pool, f.pool.Namespace, f.pool.Name)
	if apierrors.IsNotFound(err) {
		return &cluster.IPPool{}, nil
	} else if err != nil {
		return nil, err
	}
	f.current = object.(*cluster.IPPool)
	return f.current, nil
}

func (f *freeing) work(held context.Context, quiet bool) error {
	pool, err := f.read(held, quiet)
	if err != nil {
		return err
	}
	end, _ := held.Deadline()
	roomLeft := func() bool { return time.Until(end) > workMargin }
	var (
		mu               sync.Mutex
		confirmed, again []*Item
	)
	begun := inParallel(f.unconfirmed, roomLeft, func(item *Item) {
		leaked, err := f.confirm(held, item.Claim, pool)
		mu.Lock()
		defer mu.Unlock()
		switch {
		case cluster.Passing(err):
			again = append(again, item)
		case err != nil:
			item.settle(Failed, err)
		case !leaked:
			f.spare(held, item, pool)
		case f.pool == nil:
			item.settle(Removed, nil)
		default:
			confirmed = append(confirmed, item)
		}
	})
	f.unconfirmed, f.confirmed = append(again, f.unconfirmed[begun:]...), append(f.confirmed, confirmed...)
	if len(f.unconfirmed) > 0 || len(f.confirmed) == 0 || begun > 0 && !roomLeft() {
		return nil
	}
	f.current = nil
	return f.writePool(held, pool)
}

// confirm reads the pod again, and if the address is still leaked deletes its reservation. A pod of the
// same name would adopt that without changing it, so only the Lease makes this safe.
func (f *freeing) confirm(held context.Context, claim *leftover.Claim, pool *cluster.IPPool) (leaked bool, _ error) {
	name, _ := claim.PodName()
	var pod *corev1.Pod
	if object, err := f.client.Get(held, cluster.Pod, name.Namespace, name.Name); err == nil {
		pod = object.(*corev1.Pod)
	} else if !apierrors.IsNotFound(err) {
		return false, err
	}
	leaked = claim.StillLeaked(pod, pool)
	if !leaked || claim.Reservation == nil {
		return leaked, nil
	}
	if held.Err() != nil {
		return false, held.Err()
	}
	// Cancelling would not stop it, and only hide whether it has happened.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(held), callLimit)
	defer cancel()
	f.touched.Store(claim, true)
	reservation := claim.Reservation
	request := f.client.REST().Delete().AbsPath(cluster.Reservation.Path(reservation.Namespace), reservation.Name)
	err := send(ctx, request, "application/json", exactly(reservation))
	if changed(err) {
		return apierrors.IsNotFound(err), nil
	}
	return err == nil, err
}

// writePool removes the confirmed entries. Its patch names the version that was read, which is enough to protect the
// pool, so the write of a large pool may outlast the hold.
func (f *freeing) writePool(held context.Context, pool *cluster.IPPool) error {
	var patch struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Spec     struct {
			Allocations map[string]*cluster.Allocation `json:"allocations"`
		} `json:"spec"`
	}
	patch.Metadata.ResourceVersion, patch.Spec.Allocations = pool.ResourceVersion, map[string]*cluster.Allocation{}
	f.confirmed = slices.DeleteFunc(f.confirmed, func(item *Item) bool {
		claim := item.Claim
		if claim.Stands(pool) {
			patch.Spec.Allocations[claim.Offset] = nil
			return false
		}
		f.spare(held, item, pool)
		return true
	})
	if len(f.confirmed) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(held), callLimit)
	defer cancel()
	request := f.client.REST().Patch(types.MergePatchType).AbsPath(cluster.Pool.Path(pool.Namespace), pool.Name)
	if err := send(ctx, request, string(types.MergePatchType), patch); err != nil {
		return err
	}
	for _, item := range f.confirmed {
		item.settle(Removed, nil)
	}
	f.confirmed = nil
	return nil
}

// spare gives an entry that has come alive its reservation back. The CNI has mostly made that again itself.
func (f *freeing) spare(held context.Context, item *Item, pool *cluster.IPPool) {
	var err error
	_, touched := f.touched.Load(item.Claim)
	if touched && pool.Spec.Allocations[item.Claim.Offset].Pod == item.Claim.Entry.Pod {
		err = f.restore(held, item.Claim.Reservation)
	}
	item.settle(Spared, err)
}

func (f *freeing) restore(held context.Context, was *cluster.IPReservation) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(held), callLimit)
	defer cancel()
	type object struct {
		metav1.TypeMeta
		cluster.IPReservation
	}
	again := object{
		metav1.TypeMeta{APIVersion: cluster.Reservation.GroupVersion().String(), Kind: cluster.Reservation.Kind},
		cluster.IPReservation{ObjectMeta: metav1.ObjectMeta{Namespace: was.Namespace, Name: was.Name}, Spec: was.Spec},
	}
	request := f.client.REST().Post().AbsPath(cluster.Reservation.Path(was.Namespace))
	if err := send(ctx, request, "application/json", again); !apierrors.IsAlreadyExists(err) {
		return err
	}
	return nil
}

func send[T any](ctx context.Context, request *rest.Request, contentType string, body T) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	return request.SetHeader("Content-Type", contentType).Body(encoded).MaxRetries(0).Do(ctx).Error()
}

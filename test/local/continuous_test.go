package local_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/backup"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/etcdfile"
	"github.com/garboard/garboard/internal/sleep"
	"github.com/garboard/garboard/test/harness"
)

var restores = flag.Int("restores", 1, "how many of the 20 revisions of a continuous backup also become a plane")

const loadPrefix = "/load/"

// writeLoad makes every kind of revision, straight in etcd, until it is stopped. A write that fails is left at that.
func writeLoad(t *testing.T, etcd *clientv3.Client) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var writing sync.WaitGroup
	writing.Go(func() {
		random := rand.New(rand.NewPCG(1, 0))
		for turn := 0; sleep.For(ctx, 10*time.Millisecond); turn++ {
			key := fmt.Sprint(loadPrefix, random.IntN(50))
			ops := []clientv3.Op{clientv3.OpPut(key, fmt.Sprint(turn))}
			switch roll := random.IntN(100); {
			case roll < 10:
				ops = []clientv3.Op{clientv3.OpDelete(key)}
			case roll < 14:
				for n := range 100 {
					ops = append(ops, clientv3.OpPut(fmt.Sprint(loadPrefix, "many/", turn, "/", n), ""))
				}
			case roll < 15:
				ops = []clientv3.Op{clientv3.OpDelete(loadPrefix+"many/", clientv3.WithPrefix())}
			case roll < 20:
				if lease, err := etcd.Grant(ctx, 2); err == nil {
					ops = []clientv3.Op{clientv3.OpPut(fmt.Sprint("/leased/", turn), "", clientv3.WithLease(lease.ID))}
				}
			}
			_, _ = etcd.Txn(ctx).Then(ops...).Commit()
		}
	})
	return func() {
		cancel()
		writing.Wait()
	}
}

func describeKeys(all []*mvccpb.KeyValue, prefix string) map[string]string {
	described := map[string]string{}
	for _, kv := range all {
		if strings.HasPrefix(string(kv.Key), prefix) {
			described[string(kv.Key)] = fmt.Sprint(kv.CreateRevision, kv.ModRevision, kv.Version, kv.Lease,
				sha256.Sum256(kv.Value))
		}
	}
	return described
}

func keysAt(t *testing.T, etcd *clientv3.Client, revision int64) (all []*mvccpb.KeyValue, present int64) {
	harness.Eventually(t, func() error {
		answer, err := etcd.Get(t.Context(), "\x00", clientv3.WithFromKey(), clientv3.WithRev(revision))
		if err == nil {
			all, present = answer.Kvs, answer.Header.Revision
		}
		return err
	})
	return all, present
}

// replayed returns the keys that a restore would give the first member.
func replayed(t *testing.T, dir, identity string, revision int64) (all []*mvccpb.KeyValue) {
	content, err := os.ReadFile(identity)
	harness.Must(t, err)
	identities, err := backup.ParseIdentities(content)
	harness.Must(t, err)
	wanted := backup.Wanted{Plane: "default", Point: spec.Point{Revision: revision}, Identities: identities}
	v, err := backup.Load(t.Context(), backup.Folder(dir), wanted)
	harness.Must(t, err)
	defer v.Close()
	snapshot, err := io.ReadAll(v.Snapshot())
	harness.Must(t, err)
	harness.Must(t, etcdfile.Read(harness.File(t, "db", string(snapshot)), func(file *etcdfile.Reader) error {
		for _, key := range file.Keys() {
			all = append(all, file.Get(key))
		}
		return nil
	}))
	return all
}

type backupsReport struct {
	Planes []struct {
		ID    string
		Spans []struct{ From, To backup.Position }
		Gaps  []backup.Gap
	}
}

// awaitSaved returns when a revision can be restored.
func awaitSaved(m *harness.Machine, revision int64) (report backupsReport) {
	harness.Eventually(m.T, func() error {
		report = harness.Decode[backupsReport](m.Garboard("backups", "-o", "json").OK())
		if spans := report.Planes[0].Spans; len(spans) == 0 || spans[len(spans)-1].To.Revision < revision {
			return fmt.Errorf("revision %d is not in %+v", revision, report)
		}
		return nil
	})
	return report
}

func TestAContinuousBackupRestoresAnyRevision(t *testing.T) {
	t.Parallel()
	m, dir := harness.NewMachine(t), t.TempDir()
	identity, recipient := harness.AgeKey(t)
	wanted := fmt.Sprintf(
		"  backup: {schedule: '@every 15s', keep: 99, to: %q, continuous: true, recipients: [%s]}\n", dir, recipient)
	m.Garboard("up", "-f", harness.SpecFile(t, wanted)).OK()
	m.Garboard("status").OK("of writes are at risk")
	etcd, c := m.Etcd(), m.Cluster()
	stop := writeLoad(t, etcd)
	c.Kubectl("create", "secret", "generic", "name-of-a-secret", "--from-literal=a="+storedText).OK()
	store(m)
	m.Garboard("set", "--availability=ha").OK()
	leader := harness.Member(t, m.Status(), v1alpha1.Leader)
	harness.Signal(t, leader, syscall.SIGKILL)
	m.AwaitReplaced(leader, 3)
	m.Garboard("set", "--availability=single").OK()
	stop()
	_, last := keysAt(t, etcd, 0)
	spans := awaitSaved(m, last).Planes[0].Spans
	if len(spans) != 1 {
		t.Fatalf("the spans are %+v", spans)
	}

	random, first := rand.New(rand.NewPCG(2, 0)), spans[0].From.Revision
	truth := map[int64][]*mvccpb.KeyValue{}
	for len(truth) < 20 {
		revision := first + random.Int64N(last-first+1)
		truth[revision], _ = keysAt(t, etcd, revision)
		if !maps.Equal(describeKeys(replayed(t, dir, identity, revision), ""), describeKeys(truth[revision], "")) {
			t.Errorf("the keys at revision %d differ", revision)
		}
	}

	t.Log("Nothing is in the clear, and the stock age decrypts each kind of file.")
	keys := m.Keys()
	wantNoFileWith(t, dir, []byte(storedText), []byte("name-of-a-secret"), []byte("/registry/"), []byte("kube-system"),
		keys.Cluster.Key[40:80], keys.ServiceAccount[40:80], m.Bundle()[pki.EncryptionKey])
	for kind, entry := range map[string]string{"scheduled": "snapshot.db", "changes": "changes"} {
		files, _ := filepath.Glob(filepath.Join(dir, "*_"+kind+"_*.age"))
		harness.Run(t, exec.Command("sh", "-c", `"$0" -d -i "$1" "$2" | tar t`, harness.Tool(t, "age"), identity,
			files[0])).OK(entry)
	}
	m.Garboard("backups", "--verify").Refuses("--identity")
	m.Garboard("backups", "--verify", "--identity", identity).OK("Any moment can be restored")

	t.Log("A namespace is deleted, and the moment before is noted.")
	c.Kubectl("create", "namespace", "precious").OK()
	time.Sleep(3 * time.Second)
	before := time.Now().Format(time.TimeOnly)
	c.Kubectl("delete", "namespace", "precious", "--wait=false").OK()
	_, deleted := keysAt(t, etcd, 0)
	id := awaitSaved(m, deleted+2).Planes[0].ID
	testACompactionLeavesAGapAndANewChain(t, m, etcd, identity)

	t.Log("The plane is deleted and made again empty. No restore then chooses between the two.")
	m.Garboard("delete", "--yes").OK()
	m.Garboard("up", "-f", harness.SpecFile(t, wanted)).OK("this plane started empty", id)
	m.Garboard("backups").OK("an earlier plane of this name", "the present plane; restored or created again")
	restore := func(more ...string) harness.Result {
		return m.Garboard(append([]string{"restore", "--yes", "--from", dir, "--identity", identity}, more...)...)
	}
	restore().Exits(2, "backups of 2 planes", "--plane-id", "nothing was changed")
	stranger, _ := harness.AgeKey(t)
	m.Garboard("restore", "--yes", "--from", dir, "--plane-id", id, "--identity", stranger).Exits(2,
		"none of the identities")
	m.Garboard("delete", "--yes").OK()
	restore("--plane-id", id, "--at", before).OK("Its data is that of revision")
	c.Kubectl("get", "namespace", "precious").OK("Active")
	c.Kubectl("get", "secret", "name-of-a-secret").OK()

	for _, revision := range slices.Sorted(maps.Keys(truth))[20-*restores:] {
		restore("--plane-id", id, "--at", fmt.Sprint(revision),
			"--availability=single").OK(fmt.Sprint("revision ", revision))
		wantRestored(t, m, truth[revision], deleted)
	}
}

func wantRestored(t *testing.T, m *harness.Machine, want []*mvccpb.KeyValue, chainEnd int64) {
	etcd := m.Etcd()
	all, revision := keysAt(t, etcd, 0)
	if !maps.Equal(describeKeys(all, loadPrefix), describeKeys(want, loadPrefix)) || revision <= chainEnd {
		t.Errorf("at revision %d, the restored plane has other keys", revision)
	}
	t.Logf("%d keys had a lease", len(describeKeys(want, "/leased/")))
	harness.Eventually(t, func() error {
		if all, _ := keysAt(t, etcd, 0); len(describeKeys(all, "/leased/")) > 0 {
			return errors.New("a key with a lease has not expired")
		}
		return nil
	})
}

func testACompactionLeavesAGapAndANewChain(t *testing.T, m *harness.Machine, etcd *clientv3.Client, identity string) {
	supervisor := *m.Status().Supervisor
	harness.Signal(t, supervisor, syscall.SIGSTOP)
	missed, err := etcd.Put(t.Context(), "/missed", "")
	harness.Must(t, err)
	_, err = etcd.Compact(t.Context(), missed.Header.Revision)
	harness.Must(t, err)
	harness.Signal(t, supervisor, syscall.SIGCONT)
	if gaps := awaitSaved(m, missed.Header.Revision+1).Planes[0].Gaps; len(gaps) != 1 {
		t.Errorf("the gaps are %v", gaps)
	}
	m.Garboard("status").OK("Its last gap")
	m.Garboard("backups", "--verify", "--identity", identity).Exits(1, "Gap: the writes between", "1 gap")
	wantDamageFound(m, identity)
}

// wantDamageFound checks that a verification promises nothing that a restore would refuse.
func wantDamageFound(m *harness.Machine, identity string) {
	dir := m.T.TempDir()
	m.Garboard("backups", "--copy-to", filepath.Join(dir, "new")).OK()
	verify := func() harness.Result {
		return m.Garboard("backups", "--from", filepath.Join(dir, "new"), "--verify", "--identity", identity)
	}
	files, err := filepath.Glob(filepath.Join(dir, "new", "*"))
	harness.Must(m.T, err)
	isSnapshot := func(file string) bool { return !strings.Contains(filepath.Base(file), backup.KindChanges) }
	for _, file := range files {
		if isSnapshot(file) {
			harness.Must(m.T, os.Truncate(file, 1000))
		}
	}
	if damaged := verify().Exits(1, "Unusable:"); strings.Contains(damaged.Stdout, "Any moment") {
		m.T.Errorf("damaged snapshots are offered: %s", damaged)
	}
	for _, file := range files {
		if isSnapshot(file) {
			harness.Must(m.T, os.Remove(file))
		}
	}
	verify().Exits(1, "no snapshot")
}

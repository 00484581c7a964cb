// Package member runs one embedded etcd member that can leave without failing a request.
package member

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.uber.org/zap"

	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/member/control"
)

// leaveLimit bounds the hand-over on SIGTERM, below the 30 s that a pod gets by default.
const leaveLimit = 20 * time.Second

// Config says where a member listens and how it comes by its data.
type Config struct {
	Name    string
	DataDir string
	// Bind is the IP address to listen on, and Advertise what others dial.
	Bind      string
	Advertise control.Address
	// ClusterID is the cluster that the member must belong to. Only without one is a new cluster founded.
	ClusterID string
	// Join lists all members as NAME=PEER-URL. Only with it may a member of a cluster start without data.
	Join string
	// Seed is where a founder's data comes from, if it is not to start empty.
	Seed control.Seed
	// Quota is the size of database at which etcd refuses writes.
	Quota  int64
	Timing control.Timing

	CAFile, CertFile, KeyFile string
}

func (c Config) listen() control.Address {
	return control.Address{Host: c.Bind, Port: c.Advertise.Port}
}

func (c Config) tls() transport.TLSInfo {
	return transport.TLSInfo{
		CertFile: c.CertFile, KeyFile: c.KeyFile, TrustedCAFile: c.CAFile, ClientCertAuth: true,
		MinVersion: tls.VersionTLS12,
	}
}

type member struct {
	Config
	log   *zap.Logger
	peers *control.Client

	// server is nil while etcd opens its data. The control port answers before that.
	server     atomic.Pointer[etcdserver.EtcdServer]
	data       dataFolder
	gate       gate
	traffic    *traffic
	gateways   gatewayWatch
	database   databaseFile
	upload     upload
	isolation  isolation
	lastInSync atomic.Pointer[time.Time]
	// salvage is nil unless the write-ahead log is damaged.
	salvage atomic.Pointer[salvage]
}

// Run serves until ctx ends or the member is removed. When ctx ends it hands over first.
func Run(ctx context.Context, config Config) error {
	err := serve(ctx, config)
	if err == nil || errors.As(err, &dataLost{}) {
		return err
	}
	if full := CheckDiskSpace(config.DataDir); full != nil {
		return fmt.Errorf("%w: %w", full, err)
	}
	return err
}

// mayStartEmpty is true for a founder and for a learner that is joining.
func (c Config) mayStartEmpty() bool { return c.ClusterID == "" || c.Join != "" }

func serve(ctx context.Context, config Config) error {
	log, err := newLogger(config.DataDir)
	if err != nil {
		return err
	}
	etcdConfig := config.etcd()
	etcdConfig.ZapLoggerBuilder = embed.NewZapLoggerBuilder(log)
	if err := etcdConfig.Validate(); err != nil {
		return err
	}
	clientTLS, err := config.tls().ClientConfig()
	if err != nil {
		return err
	}
	m := &member{Config: config, log: log.Named("garboard"), peers: control.NewClient(clientTLS), traffic: newTraffic()}
	m.data.dir, m.gate.timing, m.isolation.timing = config.DataDir, config.Timing, config.Timing
	if err := m.data.checkBeforeStart(config.mayStartEmpty()); err != nil {
		return err
	}
	if config.Seed.IsUpload() && !HasData(config.DataDir) {
		m.upload.done = make(chan struct{})
	}
	controlServer, err := m.serveControl()
	if err != nil {
		return err
	}
	defer controlServer.Close()
	if err := m.seed(ctx); err != nil || ctx.Err() != nil {
		return err
	}
	if err := m.awaitReadableLog(ctx); err != nil || ctx.Err() != nil {
		return err
	}

	etcd, err := embed.StartEtcd(etcdConfig)
	if err != nil {
		return err
	}
	defer func() {
		// Close would try a leadership transfer of its own, and wait for it even with no peer left.
		etcd.Server.HardStop()
		etcd.Close()
	}()
	if found := etcd.Server.Cluster().ID().String(); config.ClusterID != "" && found != config.ClusterID {
		return fmt.Errorf("the data in %s belongs to cluster %s, not to %s", config.DataDir, found, config.ClusterID)
	}
	if err := m.data.remember(); err != nil {
		return err
	}
	m.server.Store(etcd.Server)
	return m.run(ctx, etcd)
}

func (m *member) run(stop context.Context, etcd *embed.Etcd) error {
	ctx, cancel := context.WithCancel(context.WithoutCancel(stop))
	defer cancel()
	failed := make(chan error, 2)
	go m.followLeadership(ctx)
	m.data.purgeOldFiles(ctx, m.log)
	go func() { failed <- m.serveClients(ctx) }()
	go func() { failed <- m.compareWithPeers(ctx) }()

	select {
	case err := <-failed:
		return err
	case err := <-etcd.Err():
		return err
	case <-etcd.Server.StopNotify():
		return errors.New("etcd stopped, as it does when the member has been removed from its cluster")
	case <-stop.Done():
	}
	m.log.Info("handing over before stopping")
	m.traffic.stop()
	select {
	case err := <-failed:
		return err
	case <-etcd.Server.StopNotify():
		return nil
	case <-time.After(leaveLimit):
		return fmt.Errorf("the hand-over did not end in %s", leaveLimit)
	}
}

func (c Config) etcd() *embed.Config {
	config := embed.NewConfig()
	config.Name, config.Dir = c.Name, c.DataDir
	config.TickMs, config.ElectionMs = uint(c.Timing.Heartbeat.Milliseconds()), uint(c.Timing.Election.Milliseconds())
	// Otherwise a quiet watch resumes on another member from a compacted revision, and its cache relists.
	config.WatchProgressNotifyInterval = 5 * time.Second
	config.QuotaBackendBytes = c.Quota
	config.MaxLearners = plan.MaxLearners
	// purgeOldFiles does this.
	config.MaxSnapFiles, config.MaxWalFiles = 0, 0

	config.PeerTLSInfo = c.tls()
	// A pod calls from its own address, while its certificate names its Service.
	config.PeerTLSInfo.SkipClientSANVerify = c.Bind != c.Advertise.Host
	config.ListenPeerUrls = []url.URL{*c.listen().PeerURL()}
	config.AdvertisePeerUrls = []url.URL{*c.Advertise.PeerURL()}
	// Clients are served by serveClients, which can stop and start while the member votes.
	config.ListenClientUrls = nil
	config.AdvertiseClientUrls = []url.URL{{Scheme: "https", Host: c.Advertise.Client()}}

	config.InitialCluster = config.InitialClusterFromName(c.Name)
	if c.Join != "" {
		config.InitialCluster = c.Join
	}
	if c.ClusterID != "" {
		config.ClusterState = embed.ClusterStateFlagExisting
	}
	// The cluster ID is a hash of this, so a plane that is made again on the same ports gets another.
	config.InitialClusterToken = rand.Text()
	return config
}

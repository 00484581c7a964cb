package server

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"
	"syscall"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/sys/unix"
	"k8s.io/apimachinery/pkg/runtime"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/garboard/garboard/internal/tunnel"
)

// Options are a server's command line.
type Options struct {
	Name string
	// APIServer is where the API server listens, and so where this server's own ports are.
	APIServer tunnel.Address
	// Listen is the port for agents, and Socket the path at which the API server connects.
	Listen, Socket string
	// ForwardsAPI lets pods reach the API through the port for agents, as they must behind a router.
	ForwardsAPI bool
	// Kubeconfig leads to any API server that is ready, since this server's own may still be starting.
	Kubeconfig    string
	TokenKeysFile string
	// CertFile and KeyFile are for agents. The other three are for the control port.
	CertFile, KeyFile                              string
	ControlCertFile, ControlKeyFile, ControlCAFile string
}

// Run serves until ctx ends.
func Run(ctx context.Context, o Options, logger *slog.Logger) error {
	certificate, badPair := tls.LoadX509KeyPair(o.CertFile, o.KeyFile)
	controlTLS, badControl := o.controlTLS()
	cluster, noCluster := o.followCluster(ctx)
	if err := errors.Join(badPair, badControl, noCluster); err != nil {
		return err
	}
	// The process ends if any of these fails, which closes the others.
	control, noControl := tls.Listen("tcp", o.APIServer.Control(), controlTLS)
	relay, noRelay := net.Listen("tcp", o.APIServer.Relay())
	agents, noAgents := ListenShared(ctx, o.Listen)
	if err := errors.Join(noControl, noRelay, noAgents); err != nil {
		return err
	}
	// The ports show that no other server has this socket, so what is there is left over.
	os.Remove(o.Socket)
	egress, err := net.Listen("unix", o.Socket)
	if err != nil {
		return err
	}

	api := tunnel.Address{Host: "127.0.0.1", Port: o.APIServer.Port}.API()
	s := New(Config{
		Name: o.Name, API: api, ForwardsAPI: o.ForwardsAPI, Certificate: certificate, Cluster: cluster, Log: logger,
	})
	// A probe that only connects would otherwise be logged as a failed handshake.
	web := &http.Server{Handler: s.Handler(), ReadHeaderTimeout: 10 * time.Second, ErrorLog: log.New(io.Discard, "", 0)}
	defer web.Close()
	go func() { _ = web.Serve(control) }()
	logger.Info("listening for agents", "address", agents.Addr())
	s.Serve(ctx, Listeners{Egress: egress, Agents: agents, Relay: relay})
	return nil
}

// ListenShared opens a port that the tunnel servers of a local plane all have. The kernel chooses among them.
func ListenShared(ctx context.Context, address string) (net.Listener, error) {
	config := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) (err error) {
		closed := raw.Control(func(fd uintptr) {
			err = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_REUSEPORT, 1)
		})
		return errors.Join(closed, err)
	}}
	config.SetMultipathTCP(false)
	return config.Listen(ctx, "tcp", address)
}

func (o Options) controlTLS() (*tls.Config, error) {
	pair, badPair := tls.LoadX509KeyPair(o.ControlCertFile, o.ControlKeyFile)
	clients, badAuthority := cert.NewPool(o.ControlCAFile)
	return &tls.Config{
		Certificates: []tls.Certificate{pair}, ClientCAs: clients, ClientAuth: tls.VerifyClientCertIfGiven,
	}, errors.Join(badPair, badAuthority)
}

func (o Options) followCluster(ctx context.Context) (*LiveCluster, error) {
	config, err := clientcmd.BuildConfigFromFlags("", o.Kubeconfig)
	if err != nil {
		return nil, err
	}
	// All agents connect at once, and the API server's own fairness does the limiting.
	config.QPS, config.ContentType = -1, runtime.ContentTypeProtobuf
	core, noClient := coreclient.NewForConfig(config)
	public, noKeys := keyutil.PublicKeysFromFile(o.TokenKeysFile)
	if err := errors.Join(noClient, noKeys); err != nil {
		return nil, err
	}
	var keys jwt.VerificationKeySet
	for _, key := range public {
		keys.Keys = append(keys.Keys, key)
	}
	return FollowCluster(ctx, core, keys), nil
}

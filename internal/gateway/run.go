package gateway

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"runtime"
	"time"

	"github.com/garboard/garboard/internal/plaintext"
)

// Options are a gateway's command line.
type Options struct {
	Listen, MetricsListen string
	// Backends are fixed. BackendsFile and BackendsSeed are the alternatives, and are followed as they change.
	Backends                   []Target
	BackendsFile, BackendsSeed string

	CAFile, CertFile, KeyFile string
	Timing                    Timing
	// HandOver is the path of a Unix socket, at which the gateway takes its ports from a predecessor
	// and offers them to a successor.
	HandOver string
	// InheritedPort means that the port for clients is open already, as file descriptor 3.
	InheritedPort bool
}

// Run serves until ctx ends, or until a successor has its ports and its connections have ended.
func Run(ctx context.Context, options Options, log *slog.Logger) error {
	if len(options.Backends) == 0 && options.BackendsFile == "" && options.BackendsSeed == "" {
		return errors.New("a gateway needs at least one --backend HOST:PORT")
	}
	if options.Timing.Interval <= 0 || options.Timing.Timeout <= 0 {
		return errors.New("--probe-interval and --probe-timeout must be above zero")
	}
	if options.Timing.ShutdownDelay < 0 {
		return errors.New("--shutdown-delay cannot be negative")
	}
	probeTLS, err := options.probeTLS()
	if err != nil {
		return err
	}
	ports, predecessor, err := options.open(ctx)
	if err != nil {
		return err
	}
	defer ports.close()
	accepting, replaced := context.WithCancel(ctx)
	defer replaced()
	// With none to spare, the runtime takes a loop's processor away in each slow system call.
	runtime.GOMAXPROCS(loops + 2)
	g := New(Config{ProbeTLS: probeTLS, Timing: options.Timing, Log: log})
	if len(ports) > 1 {
		server := &http.Server{Handler: g.Handler(), ReadHeaderTimeout: 10 * time.Second}
		context.AfterFunc(accepting, func() { server.Close() })
		go func() { _ = server.Serve(ports[1]) }()
	}
	switch {
	case options.BackendsFile != "":
		go g.FollowFile(ctx, options.BackendsFile)
	case options.BackendsSeed != "":
		go g.FollowSeed(ctx, options.BackendsSeed)
	default:
		g.SetBackends(ctx, options.Backends)
	}
	if predecessor != nil {
		g.awaitBackend()
		// One that has died meanwhile needs no telling.
		_, _ = predecessor.Write([]byte{0})
		predecessor.Close()
	}
	if options.HandOver != "" {
		if err := ports.offer(accepting, options.HandOver, replaced); err != nil {
			return err
		}
	}
	log.Info("listening", "address", ports[0].Addr())
	if err := g.Serve(accepting, ports[0]); err != nil || ctx.Err() != nil {
		return err
	}
	log.Info("handed over, and ending with the last connection")
	carried := make(chan struct{})
	go func() {
		g.carrying.Wait()
		close(carried)
	}()
	select {
	case <-carried:
	case <-ctx.Done():
	}
	return nil
}

func (o Options) open(ctx context.Context) (ports sockets, predecessor *net.UnixConn, err error) {
	if o.HandOver != "" {
		if ports, predecessor, err = inherit(o.HandOver); ports != nil || err != nil {
			if o.InheritedPort {
				closeInheritedPort()
			}
			return ports, predecessor, err
		}
	}
	for at, address := range []string{o.Listen, o.MetricsListen} {
		if at > 0 && address == "" {
			continue
		}
		var listener *net.TCPListener
		if at == 0 && o.InheritedPort {
			listener, err = listenerOf(inheritedDescriptor)
		} else {
			listener, err = Listen(ctx, withHost(address))
		}
		if err != nil {
			ports.close()
			return nil, nil, err
		}
		ports = append(ports, listener)
	}
	return ports, nil, nil
}

func withHost(address string) string {
	if isPort(address) {
		return "127.0.0.1:" + address
	}
	return address
}

func (o Options) probeTLS() (*tls.Config, error) {
	// A probe sends no secret and only steers connections, which clients verify for themselves.
	config := &tls.Config{InsecureSkipVerify: o.CAFile == "", MinVersion: tls.VersionTLS12}
	if o.CAFile != "" {
		authorities, err := readText(o.CAFile)
		if err != nil {
			return nil, err
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("%s holds no certificate in PEM", o.CAFile)
		}
	}
	if o.CertFile != "" {
		certPEM, certErr := readText(o.CertFile)
		keyPEM, keyErr := readText(o.KeyFile)
		if err := errors.Join(certErr, keyErr); err != nil {
			return nil, err
		}
		pair, err := tls.X509KeyPair(certPEM, keyPEM)
		if err != nil {
			return nil, fmt.Errorf("cannot use %s with %s: %w", o.CertFile, o.KeyFile, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func readText(path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return plaintext.Decode(content)
}

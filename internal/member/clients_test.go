package member

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/member/control"
)

var timing = control.Timing{Heartbeat: 50 * time.Millisecond, Election: 500 * time.Millisecond}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// freeAddress finds the three ports of a member, below those that connections take.
func freeAddress(t *testing.T) control.Address {
	free := func(address string) bool {
		listener, err := net.Listen("tcp", address)
		return err == nil && listener.Close() == nil
	}
	for port := 9100; port < 9400; port += 3 {
		if a := (control.Address{Host: "127.0.0.1", Port: port}); free(a.Client()) && free(a.PeerURL().Host) &&
			free(a.Control()) {
			return a
		}
	}
	t.Fatal("no ports are free")
	return control.Address{}
}

// runFounder runs a real member until stop is called, or the test ends.
func runFounder(t *testing.T) (address control.Address, client *tls.Config, stop func()) {
	authority, err := pki.NewAuthority("etcd", time.Now())
	check(t, err)
	pair, err := authority.Issue(pki.Identity{Name: "etcd-1", Client: true, Hosts: []string{"127.0.0.1"}}, time.Now())
	check(t, err)
	client = authority.ClientTLS(pki.Client("test"))
	dir := t.TempDir()
	file := func(name string, content []byte) string {
		check(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
		return filepath.Join(dir, name)
	}
	config := Config{
		Name: "etcd-1", DataDir: filepath.Join(dir, "data"), Bind: "127.0.0.1", Advertise: freeAddress(t),
		Timing: timing,
		CAFile: file("ca", authority.Cert), CertFile: file("cert", pair.Cert), KeyFile: file("key", pair.Key),
	}
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- Run(ctx, config) }()
	t.Cleanup(func() { check(t, <-ended) })
	return config.Advertise, client, stop
}

func TestAStreamedListFinishesOnAMemberThatLeaves(t *testing.T) {
	address, client, stop := runFounder(t)
	// With small windows, the member can send little more than the test has read.
	connection, err := grpc.NewClient(address.Client(), grpc.WithTransportCredentials(credentials.NewTLS(client)),
		grpc.WithInitialWindowSize(64<<10), grpc.WithInitialConnWindowSize(64<<10),
		grpc.WithDefaultCallOptions(grpc.WaitForReady(true)))
	check(t, err)
	defer connection.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	const stored = 200
	kv := pb.NewKVClient(connection)
	for key := range stored {
		_, err := kv.Put(ctx, &pb.PutRequest{Key: fmt.Appendf(nil, "a%03d", key), Value: make([]byte, 64<<10)})
		check(t, err)
	}

	stream, err := kv.RangeStream(ctx, &pb.RangeRequest{Key: []byte("a"), RangeEnd: []byte("b")})
	check(t, err)
	first, err := stream.Recv()
	check(t, err)
	stop()
	time.Sleep(10 * streamGrace)
	listed := len(first.RangeResponse.Kvs)
	for {
		chunk, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			break
		}
		check(t, err)
		listed += len(chunk.RangeResponse.Kvs)
	}
	if listed != stored {
		t.Errorf("the list has %d of %d keys", listed, stored)
	}
}

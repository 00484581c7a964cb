package member

import (
	"context"
	"errors"
	"net"
	"strings"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3rpc"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"
)

// streamGrace lets GOAWAY reach clients, so that they reopen their watches on another member.
const streamGrace = 100 * time.Millisecond

// clientServer is etcd's gRPC API on the client port. The embed package would open it only once the
// member has published its name through raft, and a joiner often misses the answer to that: the
// leader's snapshot already holds the entry, so it is never applied, and the joiner waits 6 s to try again.
type clientServer struct {
	grpc       *grpc.Server
	listener   net.Listener
	endStreams context.CancelFunc
	callGrace  time.Duration
}

func (m *member) openClientServer() (*clientServer, error) {
	tlsConfig, err := m.tls().ServerConfig()
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", m.listen().Client())
	if err != nil {
		return nil, err
	}
	streams, endStreams := context.WithCancel(context.Background())
	// Interceptors that are given this way run before etcd's own, which refuse calls while there is no leader.
	server := v3rpc.Server(m.server.Load(), tlsConfig, nil,
		grpc.UnaryInterceptor(m.interceptCall),
		grpc.StreamInterceptor(m.interceptStreams(streams)),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: embed.DefaultGRPCKeepAliveMinTime}),
	)
	// Serve ends only by Stop, or when the listener is beyond use, which health checks then show.
	go func() { _ = server.Serve(listener) }()
	return &clientServer{grpc: server, listener: listener, endStreams: endStreams, callGrace: m.Timing.CallGrace()}, nil
}

// close sends clients elsewhere, and finishes the calls that they have made.
func (s *clientServer) close() {
	defer time.AfterFunc(streamGrace, s.endStreams).Stop()
	defer time.AfterFunc(s.callGrace, s.grpc.Stop).Stop()
	s.grpc.GracefulStop()
}

func (m *member) interceptCall(
	ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler,
) (any, error) {
	isLease := strings.HasPrefix(info.FullMethod, "/etcdserverpb.Lease/")
	if !isLease && !strings.HasPrefix(info.FullMethod, "/etcdserverpb.KV/") {
		return handle(ctx, request)
	}
	// Reads survive a change of leader, and a long list must not delay one.
	if info.FullMethod == pb.KV_Range_FullMethodName || isPhysicalCompaction(request) {
		if err := m.gate.pass(ctx); err != nil {
			return nil, err
		}
		return handle(ctx, request)
	}
	ctx, leave, err := m.gate.enter(ctx)
	defer leave()
	if err != nil {
		return nil, err
	}
	response, err := handle(ctx, request)
	if err != nil && errors.Is(context.Cause(ctx), errLeaderGone) {
		return nil, rpctypes.ErrGRPCTimeoutDueToLeaderFail
	}
	return response, err
}

func isPhysicalCompaction(request any) bool {
	compaction, ok := request.(*pb.CompactionRequest)
	return ok && compaction.Physical
}

// interceptStreams ends streams when end does, with the one code on which etcd's client resumes a watch.
func (m *member) interceptStreams(end context.Context) grpc.StreamServerInterceptor {
	return func(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
		if err := m.gate.pass(stream.Context()); err != nil {
			return err
		}
		// A list cannot be resumed elsewhere, so it gets the time that a call does.
		if info.FullMethod == pb.KV_RangeStream_FullMethodName {
			return handle(service, stream)
		}
		ctx, cancel := context.WithCancel(stream.Context())
		defer cancel()
		defer context.AfterFunc(end, cancel)()
		err := handle(service, &endableStream{ServerStream: stream, ctx: ctx})
		if err != nil && end.Err() != nil {
			return status.Error(codes.Unavailable, "the member is leaving")
		}
		return err
	}
}

type endableStream struct {
	grpc.ServerStream
	ctx context.Context
}

func (s *endableStream) Context() context.Context { return s.ctx }

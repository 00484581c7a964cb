package member

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.uber.org/zap"

	"github.com/garboard/garboard/internal/gateway"
	"github.com/garboard/garboard/internal/member/control"
)

// serveControl serves health to anyone, since a kubelet has no certificate to show, and the rest
// only to holders of one from the etcd CA.
func (m *member) serveControl() (*http.Server, error) {
	config, err := m.tls().ServerConfig()
	if err != nil {
		return nil, err
	}
	config.ClientAuth, config.NextProtos = tls.VerifyClientCertIfGiven, nil
	listener, err := tls.Listen("tcp", m.listen().Control(), config)
	if err != nil {
		return nil, err
	}

	mux := http.NewServeMux()
	mux.HandleFunc("GET /livez", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", m.serveReadiness)
	mux.Handle("GET /metrics", certified(promhttp.Handler().ServeHTTP))
	mux.Handle("GET /status", certified(func(w http.ResponseWriter, r *http.Request) {
		answer(w, m.status(r.Context()), nil)
	}))
	mux.Handle("GET "+gateway.BackendsPath, certified(m.serveBackends))
	mux.Handle("GET /hash", certified(m.serveHash))
	mux.Handle("POST /hold", certified(func(w http.ResponseWriter, r *http.Request) {
		answer(w, struct{}{}, m.gate.hold(r.Context()))
	}))
	mux.Handle("POST /drain", certified(acknowledge(m.traffic.requestDrain)))
	mux.Handle("POST /resume", certified(acknowledge(m.traffic.requestResume)))

	mux.Handle("POST /defragment", certified(func(w http.ResponseWriter, _ *http.Request) {
		answer(w, struct{}{}, m.beginDefragmenting())
	}))
	mux.Handle("POST /disarm", certified(func(w http.ResponseWriter, r *http.Request) {
		answer(w, struct{}{}, m.disarm(r.Context()))
	}))
	mux.Handle("GET /changes", certified(m.serveChanges))
	mux.Handle("GET /snapshot", certified(m.serveSnapshot))
	mux.Handle("PUT /snapshot", certified(m.receiveSnapshot))
	server := &http.Server{
		Handler: mux, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute, ErrorLog: zap.NewStdLog(m.log),
	}
	go func() { _ = server.Serve(listener) }()
	return server, nil
}

func (m *member) serveReadiness(w http.ResponseWriter, r *http.Request) {
	// A gateway takes a late answer for a hang, whatever etcd's timing.
	ctx, cancel := context.WithTimeout(r.Context(), control.ShortestSyncLimit)
	defer cancel()
	status := m.status(ctx)
	if prober := r.Header.Get(gateway.IdentityHeader); prober != "" {
		m.gateways.answered(prober, status.Ready)
		if r.Header.Get(gateway.LastBackendHeader) == "" && m.isolation.begins(status, time.Now()) {
			m.log.Warn("sending clients to other members, since this one is out of sync")
			m.traffic.requestDismissal()
		}
	}
	if !status.Ready {
		http.Error(w, status.Problem, http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

// serveBackends tells a gateway of all members, learners too, if this one can prove its list current.
func (m *member) serveBackends(w http.ResponseWriter, r *http.Request) {
	status := m.status(r.Context())
	if !status.InSync {
		// The gateway's next connection may reach another member.
		w.Header().Set("Connection", "close")
		http.Error(w, status.Problem, http.StatusServiceUnavailable)
		return
	}
	for _, peer := range status.Members {
		if address, err := control.AddressOfPeer(peer.URL); err == nil {
			fmt.Fprintln(w, gateway.Target{Address: address.Client(), Health: address.Control()})
		}
	}
}

func (m *member) serveHash(w http.ResponseWriter, r *http.Request) {
	revision, err := strconv.ParseInt(r.URL.Query().Get("revision"), 10, 64)
	if err != nil {
		http.Error(w, "revision must be a number", http.StatusBadRequest)
		return
	}
	if status := m.status(r.Context()); !status.InSync {
		http.Error(w, status.Problem, http.StatusServiceUnavailable)
		return
	}
	hash, err := m.hash(revision)
	answer(w, hash, err)
}

func certified(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if len(r.TLS.VerifiedChains) == 0 {
			http.Error(w, "this needs a client certificate from the etcd CA", http.StatusUnauthorized)
			return
		}
		next(w, r)
	}
}

func acknowledge(request func()) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		request()
		answer(w, struct{}{}, nil)
	}
}

func answer[T any](w http.ResponseWriter, result T, err error) {
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	// The only error left is that the caller has gone.
	_ = json.NewEncoder(w).Encode(result)
}

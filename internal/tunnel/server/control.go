package server

import (
	"encoding/json"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/garboard/garboard/internal/tunnel"
)

const (
	// startLimit is how long a new API server is kept from starting while agents connect. Their nodes may be down.
	startLimit = 10 * time.Second
	// namesInStatus is how many nodes a status names.
	namesInStatus = 5
)

// Handler serves the control port, whose TLS verifies a client's certificate if there is one.
func (s *Server) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+tunnel.LivePath, func(http.ResponseWriter, *http.Request) { s.Status() })
	mux.HandleFunc("GET "+tunnel.StartedPath, func(w http.ResponseWriter, _ *http.Request) {
		if !s.hasStarted() {
			http.Error(w, "waiting for the agents to connect", http.StatusServiceUnavailable)
		}
	})
	mux.Handle("PUT "+tunnel.PeersPath, certified(http.HandlerFunc(s.servePeers)))
	mux.Handle("GET /metrics", certified(promhttp.HandlerFor(s.metrics.registry, promhttp.HandlerOpts{})))
	return mux
}

func certified(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.TLS == nil || len(r.TLS.VerifiedChains) == 0 {
			http.Error(w, "this needs a certificate from the plane's etcd CA", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	}
}

func (s *Server) servePeers(w http.ResponseWriter, r *http.Request) {
	var peers tunnel.Peers
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, tunnel.MessageLimit)).Decode(&peers); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	s.SetPeers(peers)
	// The only error left is that the caller has gone.
	_ = json.NewEncoder(w).Encode(s.Status())
}

// hasStarted says whether the API server may start. From its first seconds it checks the aggregated APIs,
// and if it cannot reach one, all API servers refuse requests for that API.
func (s *Server) hasStarted() bool {
	s.mu.Lock()
	peers := s.peers
	s.mu.Unlock()
	if peers.Relays != nil && s.Status().Agents >= peers.Agents || time.Since(s.started) > startLimit {
		return true
	}
	// It is running already if only this server has been restarted.
	conn, err := net.DialTimeout("tcp", s.API, nearLimit)
	if err == nil {
		conn.Close()
	}
	return err == nil
}

// Status counts the Ready nodes, and their agents.
func (s *Server) Status() tunnel.Status {
	nodes, known := s.Cluster.Nodes()
	status, byAddress := tunnel.Status{KnowsNodes: known}, map[string][]string{}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, node := range nodes {
		byAddress[node.InternalIP] = append(byAddress[node.InternalIP], node.Name)
		if !node.Ready || !node.Linux {
			continue
		}
		status.ReadyNodes++
		if s.nodes[node.Name].usable() != nil {
			status.Agents++
		} else {
			status.Missing = append(status.Missing, node.Name)
		}
	}
	for address, names := range byAddress {
		if address != "" && len(names) > 1 {
			status.SharingAddress = append(status.SharingAddress, names...)
		}
	}
	status.Missing, status.SharingAddress = firstFew(status.Missing), firstFew(status.SharingAddress)
	return status
}

func firstFew(names []string) []string {
	slices.Sort(names)
	return names[:min(len(names), namesInStatus)]
}

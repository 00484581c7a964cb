// Package scrape lets Prometheus read the metrics of a plane's programs. Those want a client certificate,
// and etcd's would also open its data. So the operator or the supervisor fetches the metrics, and passes them on.
package scrape

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/member/control"
	"github.com/garboard/garboard/internal/tunnel"
)

const (
	// Prefix begins the paths that this package serves.
	Prefix = "/planes/"
	// A plane's users control its programs, and the operator is shared.
	sizeLimit, timeLimit = 64 << 20, 30 * time.Second
)

// tunnelPart stands for the tunnel server beside each API server.
const tunnelPart plan.Part = "tunnel"

// Source is where planes run.
type Source interface {
	// Planes returns the ControlPlanes with their status. The caller does not change them.
	Planes(ctx context.Context) ([]v1alpha1.ControlPlane, error)
	Keys(ctx context.Context, plane plan.Ref) (pki.Bundle, error)
	// Locate returns where an instance listens, from its address in a status, and a name in its certificate.
	Locate(plane plan.Ref, part plan.Part, address string) (at control.Address, serverName string, err error)
}

// target is one instance of a plane that has opted in.
type target struct {
	plane plan.Ref
	part  plan.Part
	v1alpha1.InstanceStatus
}

// path leaves out the namespace of a local plane.
func (t target) path() string {
	if t.plane.Namespace == "" {
		return fmt.Sprintf("%s%s/%s/metrics", Prefix, t.plane.Name, t.Name)
	}
	return fmt.Sprintf("%s%s/%s/%s/metrics", Prefix, t.plane.Namespace, t.plane.Name, t.Name)
}

func targetsOf(plane v1alpha1.ControlPlane) (targets []target) {
	if !plane.Spec.Metrics.Enabled || plane.Spec.Sleeping {
		return nil
	}
	add := func(part plan.Part, instances ...v1alpha1.InstanceStatus) {
		for _, i := range instances {
			if i.Address != "" {
				targets = append(targets, target{plan.Ref{Namespace: plane.Namespace, Name: plane.Name}, part, i})
			}
		}
	}
	for _, member := range plane.Status.Members {
		add(plan.Etcd, member.InstanceStatus)
	}
	add(plan.APIServer, plane.Status.APIServers...)
	for _, server := range plane.Status.APIServers {
		if server.Name += "-" + string(tunnelPart); plane.Status.Tunnel != nil {
			add(tunnelPart, server)
		}
	}
	add(plan.ControllerManager, plane.Status.ControllerManagers...)
	add(plan.Scheduler, plane.Status.Schedulers...)
	return targets
}

// Handler serves the list of targets, and each target's metrics.
type Handler struct{ Source Source }

func (h Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), timeLimit)
	defer cancel()
	planes, err := h.Source.Planes(ctx)
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	var targets []target
	for _, plane := range planes {
		targets = append(targets, targetsOf(plane)...)
	}
	if r.URL.Path == Prefix+"targets" {
		serveTargets(w, r.Host, targets)
		return
	}
	at := slices.IndexFunc(targets, func(t target) bool { return t.path() == r.URL.Path })
	if at < 0 {
		http.Error(w, "there is no such instance in a plane with spec.metrics.enabled", http.StatusNotFound)
		return
	}
	if err := h.relay(ctx, w, r, targets[at]); err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
	}
}

// serveTargets answers in the form of Prometheus' HTTP service discovery.
func serveTargets(w http.ResponseWriter, host string, targets []target) {
	type group struct {
		Targets []string          `json:"targets"`
		Labels  map[string]string `json:"labels"`
	}
	groups := []group{}
	for _, t := range targets {
		groups = append(groups, group{Targets: []string{host}, Labels: map[string]string{
			"__metrics_path__": t.path(), "plane_namespace": t.plane.Namespace, "plane": t.plane.Name,
			"part": string(t.part), "instance": t.Name,
		}})
	}
	w.Header().Set("Content-Type", "application/json")
	// The only error left is that the caller has gone.
	_ = json.NewEncoder(w).Encode(groups)
}

// relay returns an error only if it has written nothing.
func (h Handler) relay(ctx context.Context, w http.ResponseWriter, r *http.Request, t target) error {
	url, transport, err := h.route(ctx, t)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	for _, name := range []string{"Accept", "Accept-Encoding"} {
		request.Header[name] = r.Header[name]
	}
	// A transport follows no redirect.
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answers %s", t.Name, response.Status)
	}
	for _, name := range []string{"Content-Type", "Content-Encoding"} {
		w.Header()[name] = response.Header[name]
	}
	if _, err := io.Copy(w, http.MaxBytesReader(nil, response.Body, sizeLimit)); err != nil {
		// Half an answer must not pass for a whole one.
		panic(http.ErrAbortHandler)
	}
	return nil
}

func (h Handler) route(ctx context.Context, t target) (url string, _ *http.Transport, _ error) {
	beside := t.part
	if t.part == tunnelPart {
		beside = plan.APIServer
	}
	at, serverName, err := h.Source.Locate(t.plane, beside, t.Address)
	if err != nil {
		return "", nil, err
	}
	bundle, err := h.Source.Keys(ctx, t.plane)
	if err != nil {
		return "", nil, err
	}
	keys, err := bundle.Parse()
	if err != nil {
		return "", nil, err
	}
	authority, address := keys.Cluster, at.Client()
	switch t.part {
	case plan.Etcd:
		authority, address = keys.Etcd, at.Control()
	case tunnelPart:
		authority, address, serverName = keys.Etcd, tunnel.Address(at).Control(), tunnel.Name
	}
	// Kubernetes lets this group read /metrics.
	config := authority.ClientTLS(pki.Client("garboard-metrics", "system:monitoring"))
	config.ServerName = serverName
	transport := &http.Transport{TLSClientConfig: config, DisableKeepAlives: true, DisableCompression: true}
	return "https://" + address + "/metrics", transport, nil
}

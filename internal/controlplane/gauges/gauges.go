// Package gauges has the Prometheus series of planes, local or hosted.
package gauges

import (
	"math"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/engine"
	"github.com/garboard/garboard/internal/controlplane/plan"
)

// Gauges has each plane's series. Prometheus keeps the label namespace for the operator's own.
type Gauges struct {
	condition, voters, readyVoters, databaseBytes, quotaBytes      *prometheus.GaugeVec
	certificateExpiry, lastBackup, nextBackup, sleeping, misplaced *prometheus.GaugeVec
	readyNodes, agents, atRisk, caExpiry, oldKeys                  *prometheus.GaugeVec

	all []*prometheus.GaugeVec
}

// New registers the series.
func New(registry prometheus.Registerer) *Gauges {
	g := &Gauges{}
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		vector := prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: "garboard_control_plane_" + name, Help: help},
			append([]string{"plane_namespace", "plane"}, labels...))
		registry.MustRegister(vector)
		g.all = append(g.all, vector)
		return vector
	}
	g.condition = gauge("condition", "Whether a condition is True.", "type")
	g.sleeping = gauge("sleeping", "Whether the plane is set to sleep.")
	g.misplaced = gauge("misplaced_instances",
		"Members and API servers that should be in another zone, on another node or on a larger volume.")
	g.voters = gauge("voters", "Voters in etcd's membership.")
	g.readyVoters = gauge("ready_voters", "Voters that take clients.")
	g.databaseBytes = gauge("database_size_bytes", "Size of the largest member's database.")
	g.quotaBytes = gauge("database_quota_bytes", "Size of database at which etcd refuses writes.")
	g.certificateExpiry = gauge("certificate_expiry_timestamp_seconds",
		"When the first of the running instances' certificates expires.")
	g.lastBackup = gauge("last_backup_timestamp_seconds",
		"When the last good backup that Garboard took by itself began.")
	g.nextBackup = gauge("next_backup_timestamp_seconds",
		"When the schedule wants the next backup. It stays in the past until one is good.")
	g.atRisk = gauge("backup_at_risk_seconds",
		"How far back the writes reach that the continuous backup has not saved.")
	g.caExpiry = gauge("ca_expiry_timestamp_seconds", "When the first of the plane's three CAs expires.")
	g.oldKeys = gauge("rotating_keys", "Keys whose rotation has begun and is not finished.")
	g.readyNodes = gauge("tunnel_ready_nodes", "Ready Linux nodes of a plane that has a tunnel.")
	g.agents = gauge("tunnel_agents", "Those nodes whose agent is connected, on the API server that has the fewest.")
	return g
}

// Set shows a plane as it has just been reported.
func (g *Gauges) Set(plane *v1alpha1.ControlPlane, o plan.Observed) {
	set := func(vector *prometheus.GaugeVec, value int64, known bool) {
		if known {
			vector.WithLabelValues(plane.Namespace, plane.Name).Set(float64(value))
		} else {
			vector.DeleteLabelValues(plane.Namespace, plane.Name)
		}
	}
	for _, condition := range plane.Status.Conditions {
		holds := oneIf(condition.Status == metav1.ConditionTrue)
		g.condition.WithLabelValues(plane.Namespace, plane.Name, condition.Type).Set(float64(holds))
	}
	sleeps := engine.Sleeps(plane.Status)
	set(g.sleeping, oneIf(sleeps), true)
	var misplaced int64
	for _, part := range plan.Relocatable {
		for _, i := range o.All(part) {
			misplaced += oneIf(i.Misplaced != nil)
		}
	}
	set(g.misplaced, misplaced, true)
	var voters, ready, largest, quota int64
	for _, voter := range o.WithRole(plan.Voter) {
		voters++
		largest, quota = max(largest, voter.Database.Bytes), max(quota, voter.Database.Quota)
		if voter.Ready {
			ready++
		}
	}
	set(g.voters, voters, !sleeps)
	set(g.readyVoters, ready, !sleeps)
	set(g.databaseBytes, largest, !sleeps)
	set(g.quotaBytes, quota, quota > 0)
	set(g.nextBackup, o.Backups.Due.Unix(), !o.Backups.Due.IsZero() && !sleeps)
	set(g.atRisk, int64(math.Ceil(o.Backups.AtRisk.Seconds())), plane.Status.ContinuousBackup != nil)
	keys := ptr.Deref(plane.Status.Keys, v1alpha1.KeysStatus{})
	set(g.caExpiry, keys.CAExpires.Unix(), plane.Status.Keys != nil)
	set(g.oldKeys, int64(len(keys.Rotating)), plane.Status.Keys != nil)
	tunnel := ptr.Deref(plane.Status.Tunnel, v1alpha1.TunnelStatus{})
	set(g.readyNodes, int64(tunnel.ReadyNodes), plane.Status.Tunnel != nil)
	set(g.agents, int64(tunnel.Agents), plane.Status.Tunnel != nil)
	expiry := ptr.Deref(plane.Status.CertificatesExpire, metav1.Time{})
	set(g.certificateExpiry, expiry.Unix(), !expiry.IsZero())
	if last := plane.Status.LastBackup; last != nil {
		set(g.lastBackup, last.Time.Unix(), true)
	}
}

func oneIf(holds bool) int64 {
	if holds {
		return 1
	}
	return 0
}

// Forget removes a plane's series.
func (g *Gauges) Forget(namespace, name string) {
	for _, vector := range g.all {
		vector.DeletePartialMatch(prometheus.Labels{"plane_namespace": namespace, "plane": name})
	}
}

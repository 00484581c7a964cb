// Package gauges has the Prometheus series of planes, local or hosted.
package gauges

import (
	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/plan"
)

// Gauges has each plane's series. Prometheus keeps the label namespace for the operator's own.
type Gauges struct {
	condition, voters, readyVoters, databaseBytes, quotaBytes *prometheus.GaugeVec
	certificateExpiry, lastBackup, nextBackup                 *prometheus.GaugeVec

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
		holds := 0.0
		if condition.Status == metav1.ConditionTrue {
			holds = 1
		}
		g.condition.WithLabelValues(plane.Namespace, plane.Name, condition.Type).Set(holds)
	}
	var voters, ready, largest, quota int64
	for _, voter := range o.WithRole(plan.Voter) {
		voters++
		largest, quota = max(largest, voter.Database.Bytes), max(quota, voter.Database.Quota)
		if voter.Ready {
			ready++
		}
	}
	set(g.voters, voters, true)
	set(g.readyVoters, ready, true)
	set(g.databaseBytes, largest, true)
	set(g.quotaBytes, quota, quota > 0)
	set(g.nextBackup, o.Backups.Due.Unix(), !o.Backups.Due.IsZero())
	if expiry := plane.Status.CertificatesExpire; expiry != nil {
		set(g.certificateExpiry, expiry.Unix(), true)
	}
	if last := plane.Status.LastBackup; last != nil {
		set(g.lastBackup, last.Time.Unix(), true)
	}
}

// Forget removes a plane's series.
func (g *Gauges) Forget(namespace, name string) {
	for _, vector := range g.all {
		vector.DeletePartialMatch(prometheus.Labels{"plane_namespace": namespace, "plane": name})
	}
}

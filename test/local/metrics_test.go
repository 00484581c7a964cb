package local_test

import (
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/test/harness"
)

// startPrometheus scrapes a plane as the manual says, and returns what runs a query.
func startPrometheus(t *testing.T, supervisor string) (query func(string) harness.Result) {
	_, jobs, _ := strings.Cut(harness.Source(t, "docs/monitoring.md"), "```yaml\nscrape_configs:")
	jobs, _, _ = strings.Cut(jobs, "```")
	jobs = strings.ReplaceAll(jobs, "garboard-operator.garboard-system.svc:8080", supervisor)
	config := fmt.Sprintf("global: {scrape_interval: 2s}\nscrape_configs:%s"+
		"  - {job_name: supervisor, static_configs: [{targets: [%q]}]}\n", jobs, supervisor)
	address := harness.FreeAddress(t)
	harness.Background(t, exec.Command(harness.Tool(t, "prometheus"), "--web.listen-address="+address,
		"--config.file="+harness.File(t, "prometheus.yaml", config), "--storage.tsdb.path="+t.TempDir()))
	return func(expression string) harness.Result {
		return harness.Run(t,
			exec.Command(harness.Tool(t, "promtool"), "query", "instant", "http://"+address, expression))
	}
}

func TestPrometheusScrapesEachPartAndEachPanelHasData(t *testing.T) {
	t.Parallel()
	m := up(t, "-f", harness.SpecFile(t, "  metrics: {enabled: true}\n  backup: {schedule: '@every 5s', keep: 1}"))
	query := startPrometheus(t, m.Status().Supervisor.Address)
	harness.Eventually(t, func() error { return query(`count(up{plane="default"} == 1)`).Err("=> 4 ") })

	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	harness.Must(t, yaml.Unmarshal([]byte(harness.Source(t, "internal/install/chart/files/dashboard.json")),
		&dashboard))
	variables := strings.NewReplacer("$namespace", ".*", "$plane", "default", "$__rate_interval", "1m")
	queries := 0
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries++
			harness.Eventually(t, func() error { return query(variables.Replace(target.Expr)).Err(`plane="default"`) })
		}
	}
	if queries == 0 {
		t.Error("the dashboard has no query")
	}
}

func TestALongerElectionTimeoutRidesOutAStalledLeader(t *testing.T) {
	m := up(t, "--availability=ha", "-f", harness.SpecFile(t, "  etcd: {electionTimeout: 2s}"))
	leader := harness.Member(t, m.Status(), v1alpha1.Leader)
	elections := func() int {
		return strings.Count(m.Garboard("logs", "-c", "etcd", "--tail=-1").OK().Stdout, "became leader at term")
	}
	before := elections()
	m.Cluster().Undisturbed(func() {
		for range 5 {
			harness.Signal(t, leader, syscall.SIGSTOP)
			time.Sleep(800 * time.Millisecond)
			harness.Signal(t, leader, syscall.SIGCONT)
			time.Sleep(time.Second)
		}
	})
	if after := elections(); after != before || before == 0 {
		t.Errorf("there were %d elections before the stalls, and %d after", before, after)
	}
}

package hosted

import (
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAnOperatorActsOnlyWhileItRenewsItsLease(t *testing.T) {
	renewed := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		holder string
		age    time.Duration
		want   string
	}{
		"renewed":        {"a", 15 * time.Second, ""},
		"ahead of clock": {"a", -time.Minute, ""},
		"expired":        {"a", 5 * time.Minute, "this status is 5m old, from 2026-01-01T12:00:00Z"},
		"released":       {"", time.Second, "this status is 1s old"},
	} {
		lease := coordinationv1.Lease{Spec: coordinationv1.LeaseSpec{
			HolderIdentity: &c.holder, RenewTime: &metav1.MicroTime{Time: renewed},
			LeaseDurationSeconds: new(int32(15)),
		}}
		got := judgeLease(lease, renewed.Add(c.age))
		if (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

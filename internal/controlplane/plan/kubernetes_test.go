package plan

import "testing"

func TestAShrinkKeepsTheLeader(t *testing.T) {
	both := []Instance{
		{Name: "first", Part: ControllerManager, Phase: Running, Ready: true},
		{Name: "second", Part: ControllerManager, Phase: Running, Ready: true},
	}
	for holder, want := range map[string]string{"first": "second", "second": "first", "": "second"} {
		p := planner{Observed: Observed{Leases: map[Part]Lease{ControllerManager: {Holder: holder}}}}
		if step := p.retireSurplus(both, nil, 1); step.Name != want {
			t.Errorf("with the leader %q it retires %q, want %q", holder, step.Name, want)
		}
	}
}

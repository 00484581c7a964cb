package plan

import (
	"testing"
	"time"
)

func TestWhichAPIServersGetClients(t *testing.T) {
	now := time.Now()
	ready := Instance{Part: APIServer, Phase: Running, Supervised: true, EverReady: true, Passing: true, Ready: true}
	silent, cold := ready, ready
	silent.Passing, silent.Ready, silent.Silence, silent.LastReady = false, false, Silence{Total: withholdAfter}, now
	cold.Withheld, cold.Ready = true, false
	neverWarm := cold
	neverWarm.WarmingFor = 2 * warmLimit
	warm, lost, withheld := cold, silent, silent
	warm.Warm, lost.LastReady, withheld.Withheld = true, now.Add(-briefUnreadiness), true

	for name, c := range map[string]struct {
		servers []Instance
		want    Action
	}{
		"one of three is silent":             {[]Instance{ready, ready, silent}, Withhold},
		"two of three are silent":            {[]Instance{ready, silent, silent}, Done},
		"all are silent":                     {[]Instance{silent, silent, silent}, Done},
		"a second one falls silent":          {[]Instance{ready, silent, withheld}, Done},
		"a new one is cold":                  {[]Instance{ready, cold}, Done},
		"a new one never gets warm":          {[]Instance{ready, neverWarm}, Admit},
		"a new one is warm":                  {[]Instance{ready, warm}, Admit},
		"the only warm one has a hiccup":     {[]Instance{silent, cold}, Done},
		"the only warm one is gone for long": {[]Instance{lost, cold}, Admit},
	} {
		p := planner{Observed: Observed{Formed: true, Servers: c.servers}, now: now}
		if step := p.route(); step.Action != c.want {
			t.Errorf("%s: got %+v", name, step)
		}
	}
}

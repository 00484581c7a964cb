package plan

import (
	"testing"
	"time"
)

func TestOnlyAHungProcessIsKilled(t *testing.T) {
	idle, busy := Silence{Total: 11 * time.Second, Idle: 11 * time.Second}, Silence{Total: time.Hour}
	starting := idle
	starting.SinceStart = true
	other := Instance{Name: "other", Part: APIServer, Phase: Running, Ready: true}
	for name, c := range map[string]struct {
		silent Instance
		others []Instance
		killed bool
	}{
		"idle":                      {Instance{Part: APIServer, Silence: idle}, nil, true},
		"idle, and starting":        {Instance{Part: APIServer, Silence: starting}, nil, false},
		"idle, in a pod":            {Instance{Part: APIServer, Silence: idle, Supervised: true}, nil, false},
		"busy, and the last":        {Instance{Part: APIServer, Silence: busy}, nil, false},
		"busy for long, beside one": {Instance{Part: APIServer, Silence: busy}, []Instance{other}, true},
		"busy, beside one": {
			Instance{Part: APIServer, Silence: Silence{Total: time.Minute}}, []Instance{other}, false,
		},
		"a suspended gateway":    {Instance{Part: Gateway, Suspended: true}, nil, true},
		"a suspended API server": {Instance{Part: APIServer, Suspended: true}, nil, false},
		"a busy gateway": {
			Instance{Part: Gateway, Silence: busy}, []Instance{{Part: Gateway, Ready: true}}, false,
		},
	} {
		c.silent.Phase = Running
		p := planner{Observed: Observed{Servers: append(c.others, c.silent)}, now: time.Now()}
		if step := p.killIfHung(c.silent); (step.Action == Kill) != c.killed {
			t.Errorf("%s: got %+v", name, step)
		}
	}
}

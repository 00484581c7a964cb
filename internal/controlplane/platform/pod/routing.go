package pod

import "time"

// routingTime is the time allowed for kube-proxy to route a Service to a pod that has become ready.
// By default kube-proxy writes its rules at most once a second.
const routingTime = 1500 * time.Millisecond

// routing estimates whether kube-proxy routes a plane's Service yet. Until it does, connections are refused.
// The zero value presumes that it does, so that an operator which has just started reports no outage.
type routing struct {
	unserved bool
	resumes  time.Time
}

// lags records whether any API server is ready. It is true for routingTime after the first one becomes ready.
func (r *routing) lags(anyReady bool, now time.Time) bool {
	if r.unserved && anyReady {
		r.resumes = now.Add(routingTime)
	}
	r.unserved = !anyReady
	return anyReady && now.Before(r.resumes)
}

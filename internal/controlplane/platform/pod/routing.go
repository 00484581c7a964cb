package pod

import "time"

// routingTime is how long kube-proxy takes to send a Service's clients to a pod that has become ready.
// It writes its rules at most once a second.
const routingTime = 1500 * time.Millisecond

// routing follows whether the nodes send clients to an API server. Until they do, they refuse connections.
// It presumes that they do, so that an operator which has just started reports no outage.
type routing struct {
	unserved bool
	resumes  time.Time
}

// lags takes in whether any API server is ready, and says whether the nodes may not know that yet.
func (r *routing) lags(anyReady bool, now time.Time) bool {
	if r.unserved && anyReady {
		r.resumes = now.Add(routingTime)
	}
	r.unserved = !anyReady
	return anyReady && now.Before(r.resumes)
}

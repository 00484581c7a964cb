package plan

import (
	"fmt"
	"slices"
	"time"
)

const (
	// withholdAfter is how long an API server's pod may be silent before it leaves the Service.
	withholdAfter = 1500 * time.Millisecond
	// briefUnreadiness is how long a warm API server may be unready before a cold one is better than none.
	briefUnreadiness = 5 * time.Second
	// warmLimit is how long an API server may take to fill its watch caches. One that needs a webhook
	// that is down never fills.
	warmLimit = 10 * time.Minute
)

// WithholdsNew says whether a new instance of a part begins without clients. An API server passes
// its readiness probe before its watch caches are full, and until then it refuses lists and watches.
func (o Observed) WithholdsNew(part Part) bool { return part == APIServer && o.AnyReady(APIServer) }

// route decides which API servers get clients.
func (p planner) route() Step {
	if !p.Formed {
		return done
	}
	servers := p.Instances(APIServer)
	admitted := where(servers, func(i Instance) bool {
		return !i.Withheld && i.Phase != Stopping && i.Phase != Retired
	})
	for _, i := range where(servers, func(i Instance) bool { return i.Withheld && i.Passing }) {
		if i.Warm {
			return i.step(Admit, p.arrivalReason(i), "its watch caches are full")
		}
		if i.WarmingFor > warmLimit {
			return i.step(Admit, p.arrivalReason(i), withProblem(fmt.Sprint("it has waited for ", warmLimit), i))
		}
		if !slices.ContainsFunc(admitted, p.servedLately) {
			return i.step(Admit, Healing, "no other API server is ready")
		}
	}
	// An engine that is itself cut off sees no majority, so it cannot empty the Service.
	if count(admitted, isReady) < Majority(len(admitted)) {
		return done
	}
	for _, i := range admitted {
		if i.EverReady && (i.Phase == Stopped || i.Phase == Crashing) {
			return i.step(Withhold, Healing, "it has ended, and will start with empty watch caches")
		}
		// A local plane's gateway notices this by itself.
		if i.Supervised && i.Silence.Total >= withholdAfter {
			return i.step(Withhold, Healing, "it does not answer, and most of the others do")
		}
	}
	return done
}

func (p planner) servedLately(i Instance) bool {
	return i.Ready || i.Phase == Running && p.now.Sub(i.LastReady) < briefUnreadiness
}

func (p planner) arrivalReason(i Instance) Reason {
	if i.EverReady {
		return Healing
	}
	reason, _ := p.whyCreate(i.Part, where(p.Instances(i.Part), p.outdated))
	return reason
}

package doctor

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/plaintext"
)

// deadWebhook is an admission webhook that fails closed, and cannot be called.
type deadWebhook struct {
	cluster.Webhook
	server
	complaints []complaint
	// expired is when the last certificate of its caBundle expired, if it has.
	expired time.Time
}

// The API server's error is the only record of a call that has failed.
var (
	failedCall   = regexp.MustCompile(`failed calling (?:admission )?webhook \\?"([^"\\]+)`)
	calledHost   = regexp.MustCompile(`https://([-a-z0-9]+)\.([-a-z0-9]+)\.svc`)
	noServer     = regexp.MustCompile(`no endpoints available|service \\?"[^"]+" not found`)
	tlsFailure   = regexp.MustCompile(`x509: .*|tls: .*`)
	noConnection = regexp.MustCompile(
		`(?i)deadline exceeded|timeout($|[^=])|timed out|no route to host|unreachable|Address is not allowed`)
)

func (e *exam) webhookDown() {
	e.skipWithout(cluster.MutatingWebhook, cluster.ValidatingWebhook)
	// The webhooks of one product share a Service, and fail together.
	byServer := func(hook deadWebhook) ref { return cmp.Or(hook.service, hook.Configuration) }
	for _, hooks := range groupBy(e.deadWebhooks(), byServer) {
		slices.SortStableFunc(hooks, func(a, b deadWebhook) int { return len(b.complaints) - len(a.complaints) })
		e.reportWebhooks(hooks)
	}
}

func (e *exam) deadWebhooks() (dead []deadWebhook) {
	byName := map[string][]complaint{}
	hooks := e.Webhooks()
	// A webhook that is in neither list has been deleted since.
	allKnown := e.MutatingWebhooks.Full("") && e.ValidatingWebhooks.Full("")
	for _, c := range e.complaintsOf(failedCall) {
		if e.isTunnelSymptom(c.text) {
			continue
		}
		name := failedCall.FindStringSubmatch(c.text)[1]
		byName[name] = append(byName[name], c)
		if !allKnown && !slices.ContainsFunc(hooks, func(hook cluster.Webhook) bool { return hook.Name == name }) {
			hooks = append(hooks, e.Find(cluster.Admitter{Name: name}))
		}
	}
	for _, hook := range hooks {
		if candidate := e.examineWebhook(hook, byName[hook.Name]); candidate != nil {
			dead = append(dead, *candidate)
		}
	}
	return dead
}

// examineWebhook is nil for a webhook that works, or whose failure refuses nothing.
func (e *exam) examineWebhook(hook cluster.Webhook, complaints []complaint) *deadWebhook {
	dead := &deadWebhook{Webhook: hook, complaints: complaints}
	configured := hook.Configuration.Kind != cluster.UnknownWebhook
	switch {
	case configured && (!hook.FailsClosed || !hook.HasRules()):
		return nil
	case hook.Service != nil:
		dead.server = e.serverBehind(hook.Service.Namespace, hook.Service.Name)
	case !configured:
		if host := calledHost.FindStringSubmatch(complaints[0].text); host != nil {
			dead.server = e.serverBehind(host[2], host[1])
		}
	}
	if dead.serves {
		// A controller that backs off keeps its last error for minutes after the server is back.
		dead.complaints = where(complaints, func(c complaint) bool {
			return !noServer.MatchString(c.text) && !dead.readyOnlyAfter(c.at)
		})
	}
	if validity, found := longestValid(hook.CABundle); found && e.Now.After(validity.NotAfter) {
		dead.expired = validity.NotAfter
	}
	if dead.out == "" && dead.expired.IsZero() && len(dead.complaints) == 0 {
		return nil
	}
	return dead
}

// diagnosis says why a webhook cannot be called, and what to do.
func (w deadWebhook) diagnosis() (why, remedy string) {
	var said string
	if len(w.complaints) > 0 {
		said = w.complaints[0].text
	}
	const renew = "Renew the webhook's serving certificate, and put its CA into the caBundle."
	switch {
	case w.missing:
		return w.out, "If its product was uninstalled, delete the webhook: " + w.command("delete") +
			". Otherwise install the product again."
	case w.out != "":
		return w.out, w.remedy
	case !w.expired.IsZero():
		return "its caBundle expired on " + w.expired.Format(time.DateOnly), renew
	case tlsFailure.MatchString(said):
		return plaintext.Clip(tlsFailure.FindString(said), 160), renew
	case noConnection.MatchString(said) && w.serves:
		return "calls to it time out, although its pods are ready",
			"Let the API servers reach the webhook's pods: check the firewall, NetworkPolicies and the pod network."
	case strings.Contains(said, "connection refused") && w.serves:
		return "its pods are ready, and refuse the connection",
			"Check that the targetPort of " + w.service.String() + " is the port on which the webhook listens."
	case noServer.MatchString(said):
		return noServer.FindString(said),
			"Bring the webhook's server back, or delete the webhook if it was uninstalled."
	}
	return plaintext.Cause(said), "Check that the webhook's server runs, and that the API servers can reach it."
}

// command is a kubectl command for the webhook's configuration. If that is not known, it is one that finds it.
func (w deadWebhook) command(verb string) string {
	if w.Configuration.Kind == cluster.UnknownWebhook {
		return "find it with " + kubectl("", "get", "mutatingwebhookconfigurations,validatingwebhookconfigurations")
	}
	return kubectl("", verb, strings.ToLower(w.Configuration.Kind), w.Configuration.Name)
}

// refusesItself says whether the webhook keeps its own pods from being created.
func (w deadWebhook) refusesItself() bool {
	return slices.ContainsFunc(w.complaints, func(c complaint) bool {
		return slices.ContainsFunc(w.workloads, func(own scaled) bool { return own.ref == c.victim })
	})
}

func (e *exam) reportWebhooks(hooks []deadWebhook) {
	first := hooks[0]
	why, remedy := first.diagnosis()
	f := e.causeOfServer(first.server)
	if f == nil || first.refusesItself() {
		summary := "The webhook " + first.Name + " refuses requests, because it cannot be called: " + why
		f = e.report(Warning, first.Configuration, summary, remedy)
	} else {
		f.then("the webhook " + first.Name + " is down")
	}
	if first.refusesItself() {
		f.Remedy = "The webhook refuses its own pods, so it cannot recover. " +
			"Exempt its namespace with a namespaceSelector."
	}
	if !first.missing {
		f.Remedy += " To let requests through unchecked meanwhile, set failurePolicy to Ignore: " +
			first.command("edit") + "."
	}
	var complaints []complaint
	for _, hook := range hooks {
		e.cite(f, hook.Configuration, "its failurePolicy is Fail, and it cannot be called: "+why)
		f.affects(hook.Configuration)
		complaints = append(complaints, hook.complaints...)
	}
	e.takeServer(f, first.server)
	victims := e.claim(f, complaints)
	switch {
	case len(victims) > 0:
		f.atLeast(Critical)
	case e.onlyStarting(first.server) && *f.Subject == first.Configuration:
		f.Severity, f.Remedy = Info, "Wait: its pods are starting."
	case slices.ContainsFunc(hooks, deadWebhook.OnPodCreation) && f.Severity != Info:
		f.atLeast(Critical)
	}
}

package model

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Verdict is the first that applies of a check's faults.
type Verdict string

// The verdicts. Each fault has a check of doctor's, named lb- and then as here.
const (
	OK        Verdict = "ok"
	Unchecked Verdict = "no-check"
	TCPOnly   Verdict = "tcp-only"
	WrongPath Verdict = "wrong-path"
	TooSlow   Verdict = "too-slow"
	Unknown   Verdict = "unknown"
)

// Limit is how soon a check must notice. The timeout is not added, since a server that shuts down answers at once.
const Limit = 30 * time.Second

var (
	apiPorts  = []int{6443, 6444, 16443}
	surelyAPI = regexp.MustCompile(`(?i)kube[-_ .]?api|apiserver|(^|[ .])api[-_]server|` +
		`(k8s|kubernetes|k3s|rke2?|okd|ocp|openshift)[-_ .]?api`)
	masters = regexp.MustCompile(`(?i)(kube|k8s|kubernetes)[-_ .]?(master|cp\b|control[-_ .]?plane)|` +
		`masters?[-_ .]?(kube|k8s)`)
	maybeAPI = regexp.MustCompile(`(?i)control[-_ .]?plane`)
	notAPI   = regexp.MustCompile(`(?i)ingress|router|machine[-_ .]?config|ignition|konnectivity|supervisor|` +
		`apid|trustd|etcd|dashboard|stats|ssh|talos[-_]?api`)
)

// FrontsAPI says whether the backends are API servers. Their port decides, and names only where that cannot.
func (b Balancer) FrontsAPI() bool {
	isAPIPort := func(port Value) bool { return slices.Contains(apiPorts, port.Number()) }
	port, names := b.Port.Number(), b.Name+" "+b.Hints
	switch {
	case isAPIPort(b.Port):
		return true
	case port != 0 && port != 443 && port != 8443, notAPI.MatchString(b.Name):
		return false
	case slices.ContainsFunc(b.FrontPorts, isAPIPort), surelyAPI.MatchString(names), masters.MatchString(names):
		return true
	}
	return port == 0 && (maybeAPI.MatchString(names) || isAPIPort(b.Probe.Port))
}

// Readyz says whether a path is the one that passes without credentials, and fails while a server shuts down.
func Readyz(path Value) bool {
	parsed, err := url.Parse(string(path))
	return err == nil && parsed.Path == "/readyz" && !slices.Contains(parsed.Query()["exclude"], "shutdown")
}

// SidePort says whether the check goes to another port than the traffic.
func (b Balancer) SidePort() bool {
	port := b.Probe.Port.Number()
	return port != 0 && port != b.Port.Number() && (b.Port.Number() != 0 || !slices.Contains(apiPorts, port))
}

// Notices is how long the check takes to mark a server down, or 0 if that is unresolved.
func (p Probe) Notices() time.Duration { return p.Interval * time.Duration(min(p.Failures, 1000)) }

// Judge gives the verdict, and why.
func (b Balancer) Judge() (Verdict, string) {
	p := b.Probe
	switch {
	case b.Doubt != "":
		return Unknown, b.Doubt
	case p.Protocol == UnknownProtocol:
		return Unknown, "its check's protocol cannot be resolved"
	case p.Protocol == NoCheck:
		return Unchecked, "it has no health check"
	case p.Protocol == Connect:
		return TCPOnly, "its check only connects"
	case p.PassesErrors.Is("true"):
		return TCPOnly, "its check passes on an error status, so it only tests the connection"
	case !p.Path.Known():
		return Unknown, "its check's path cannot be resolved"
	case strings.HasPrefix(string(p.Path), "/readyz/"):
		return WrongPath, fmt.Sprintf("it checks %s, which never passes: only /readyz itself is open to it", p.Path)
	case !Readyz(p.Path):
		return WrongPath, fmt.Sprintf("it checks %s, which does not fail while a server shuts down", p.Path)
	case p.Protocol == HTTP && !p.Port.Known():
		return Unknown, "the port of its plain HTTP check cannot be resolved"
	case p.Protocol == HTTP && !b.SidePort():
		return WrongPath, "it asks for /readyz in plain HTTP on the API's TLS port, which never passes"
	case p.PassesErrors == refusesOK:
		return WrongPath, "it expects an answer that /readyz does not give"
	case p.Astray:
		return WrongPath, fmt.Sprintf("its check names no port, so it goes to %s and not to the API's", p.Port)
	case p.Notices() > Limit:
		return TooSlow, fmt.Sprintf("it notices only after %s x %d = %s, and the limit is %s",
			p.Interval, p.Failures, p.Notices(), Limit)
	case p.Notices() == 0:
		return Unknown, "its check's timing cannot be resolved"
	case !p.PassesErrors.Known():
		return Unknown, "the statuses that its check accepts cannot be resolved"
	}
	return OK, ""
}

// Repair is what must change. What is zero stays.
type Repair struct {
	// Request means that the check must become HTTPS /readyz on the backends' port, with errors failing.
	Request  bool
	Interval time.Duration
	Failures int
}

// Repair changes the timing only as far as the limit needs. 10 s and 2 suit every platform.
func (b Balancer) Repair() Repair {
	verdict, _ := b.Judge()
	r, p := Repair{Request: verdict != TooSlow}, b.Probe
	if p.Notices() <= Limit {
		return r
	}
	if p.Interval > 10*time.Second {
		r.Interval, p.Interval = 10*time.Second, 10*time.Second
	}
	if p.Notices() > Limit {
		r.Failures = 2
	}
	return r
}

// After is the time to notice once a repair is made.
func (r Repair) After(p Probe) time.Duration {
	return Probe{Interval: cmp.Or(r.Interval, p.Interval), Failures: cmp.Or(r.Failures, p.Failures)}.Notices()
}

const refusesOK = "refuses"

// Expecting is PassesErrors for a check that takes these of /readyz's two answers.
func Expecting(ready, failing bool) Value {
	switch {
	case failing:
		return "true"
	case !ready:
		return refusesOK
	}
	return ""
}

// Admits is PassesErrors for a list of status codes.
func Admits(codes Value) Value {
	if !codes.Known() || codes == "" {
		return codes
	}
	return Expecting(HasStatus(codes, 200), HasStatus(codes, 500))
}

// HasStatus takes a list such as 200-399,401 or 2??.
func HasStatus(codes Value, status int) bool {
	parts := strings.FieldsFunc(string(codes), func(r rune) bool { return r == ',' || r == ' ' })
	return slices.ContainsFunc(parts, func(part string) bool {
		low, high, isRange := strings.Cut(part, "-")
		matched, _ := path.Match(part, fmt.Sprint(status))
		return matched || isRange && Value(low).Number() <= status && Value(high).Number() >= status
	})
}

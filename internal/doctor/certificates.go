package doctor

import (
	"regexp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	certutil "k8s.io/client-go/util/cert"

	"github.com/garboard/garboard/internal/cluster"
)

const (
	day  = 24 * time.Hour
	year = 365 * day
	// expiryNotice is the earliest that a certificate's end is worth a warning.
	expiryNotice = 30 * day

	renewControlPlane = "Renew the control plane's certificates, as with `kubeadm certs renew all` on each " +
		"control plane node, and then restart its pods."
)

var expiredWords = regexp.MustCompile(`certificate has expired|tls: expired certificate`)

// longestValid returns the validity of the certificate of a PEM bundle that expires last.
func longestValid(bundle []byte) (validity cluster.Validity, found bool) {
	// A bundle that cannot be read shows no date.
	certificates, _ := certutil.ParseCertsPEM(bundle)
	for _, c := range certificates {
		if c.NotAfter.After(validity.NotAfter) {
			validity = cluster.Validity{NotBefore: c.NotBefore, NotAfter: c.NotAfter}
		}
	}
	return validity, len(certificates) > 0
}

func (e *exam) certificateExpiry() {
	if served := e.ServingCertificate; served != nil {
		e.reportExpiry(kubernetesService, "The API server's certificate", *served, renewControlPlane)
	} else {
		e.skip("the source does not show the API server's certificate")
	}
	const renewBundle = "Have the product issue a new CA and serving certificate, and update the caBundle."
	for _, hook := range e.Webhooks() {
		if validity, found := longestValid(hook.CABundle); found {
			e.reportExpiry(hook.Configuration, "The caBundle of the webhook "+hook.Name, validity, renewBundle)
		}
	}
	for _, api := range e.APIServices.All() {
		if validity, found := longestValid(api.Spec.CABundle); found {
			e.reportExpiry(cluster.AggregatedAPI.Ref(api), "The caBundle of the API "+api.Name, validity, renewBundle)
		}
	}
	for _, c := range e.Certificates.All() {
		if e.Now.Before(c.Status.RenewalTime.Add(time.Hour)) {
			continue
		}
		subject := cluster.ManagedCertificate.Ref(c)
		validity := cluster.Validity{NotBefore: c.Status.NotBefore.Time, NotAfter: c.Status.NotAfter.Time}
		e.reportExpiry(subject, subject.String(), validity,
			"Find out why cert-manager has not renewed it: "+cluster.Describe(subject)+".")
	}
	for _, plane := range e.ControlPlanes.All() {
		if expires := plane.Status.CertificatesExpire; expires != nil {
			validity := cluster.Validity{NotBefore: expires.Add(-year), NotAfter: expires.Time}
			e.reportExpiry(cluster.ControlPlane.Ref(plane), "A certificate of the control plane "+cluster.Key(plane),
				validity, "The operator renews them unless the plane is paused or a change has halted: see "+
					planeCommand("status", plane)+".")
		}
	}
}

// reportExpiry warns in the last tenth of a certificate's life. Whatever renews one by itself has done so by then.
func (e *exam) reportExpiry(subject ref, what string, validity cluster.Validity, remedy string) {
	left := validity.NotAfter.Sub(e.Now)
	notice := min(expiryNotice, validity.NotAfter.Sub(validity.NotBefore)/10)
	if validity.NotAfter.IsZero() || left > notice || e.findingOf(subject) != nil {
		return
	}
	f := e.report(Warning, subject, what+" expires in "+duration.HumanDuration(max(left, 0)), remedy)
	if left < 0 {
		f.Severity, f.Summary = Critical, what+" expired "+duration.HumanDuration(-left)+" ago"
	}
	e.cite(f, subject, "it is valid until "+validity.NotAfter.UTC().Format(time.RFC3339))
}

// expiredInLogs reports the pods that fail on an expired certificate. An API server logs that of any stale client,
// which is no incident.
func (e *exam) expiredInLogs() {
	failing := where(e.unclaimed(e.complaintsOf(expiredWords)), func(c complaint) bool {
		staleClient := strings.Contains(c.text, "Unable to authenticate the request")
		return c.pod != nil && !cluster.Ready(c.pod) && !failedCall.MatchString(c.text) && !staleClient
	})
	ofControlPlane := func(c complaint) bool { return cluster.Component(c.pod) != "" }
	if at := slices.IndexFunc(failing, ofControlPlane); at >= 0 {
		f := e.report(Critical, failing[at].victim,
			"A certificate of the control plane has expired, and "+failing[at].pod.Name+" fails on it",
			renewControlPlane)
		e.claim(f, failing)
		return
	}
	for _, own := range groupBy(failing, func(c complaint) ref { return e.of[c.pod].ref }) {
		subject := e.of[own[0].pod].ref
		f := e.report(Warning, subject, subject.String()+" fails on a certificate that has expired",
			"Renew the certificate of the server that it calls, or its own, and restart what uses it.")
		f.atLeast(e.severityFor(e.claim(f, own)))
	}
}

// onAnniversary says whether a time is a whole number of years after one of some objects was created.
// kubeadm, k3s and RKE2 issue certificates for 365 days.
func onAnniversary(at time.Time, created ...metav1.Time) bool {
	const tolerance = 3 * time.Hour
	return slices.ContainsFunc(created, func(birth metav1.Time) bool {
		age := at.Sub(birth.Time) + tolerance
		return !birth.IsZero() && age > year && age%year < 2*tolerance
	})
}

// births are times close to the cluster's creation.
func (e *exam) births() (times []metav1.Time) {
	if system := e.Namespaces.Get("", metav1.NamespaceSystem); system != nil {
		times = append(times, system.CreationTimestamp)
	}
	for _, node := range where(e.Nodes.All(), cluster.OnControlPlane) {
		times = append(times, node.CreationTimestamp)
	}
	return times
}

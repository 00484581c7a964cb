package cluster

import (
	"net/netip"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// A CNI plugin's error reaches Kubernetes only as text in an event.
var (
	exhaustedWords = regexp.MustCompile(`(?i)could not allocate IP in range|no IP addresses available|range is full|` +
		`no (available|free) (IP|address)|no IPs available|failed to assign an IP address`)
	addressWords = regexp.MustCompile(`[0-9]+(\.[0-9]+){3}|[0-9a-f]*:[0-9a-f]*:[0-9a-f:]*`)
)

// AddressRefusal returns a pod's last failure to get a sandbox, if that was for want of an IP address, or else nil.
func (s *Snapshot) AddressRefusal(pod *corev1.Pod) *corev1.Event {
	if !WithoutSandbox(pod) {
		return nil
	}
	if event := s.LastEvent(pod, "FailedCreatePodSandBox"); event != nil && exhaustedWords.MatchString(event.Message) {
		return event
	}
	return nil
}

// NamesRange says whether an event has an address of a range in its message.
func NamesRange(event *corev1.Event, span netip.Prefix) bool {
	return slices.ContainsFunc(addressWords.FindAllString(event.Message, -1), func(text string) bool {
		address, err := netip.ParseAddr(text)
		return err == nil && span.Contains(address)
	})
}

package pki

import (
	"strings"
	"time"
)

// validity is text, so that the linker can shorten it for the tests of renewal.
var validity = "8760h"

// Validity is how long a certificate other than an authority's lasts.
var Validity, _ = time.ParseDuration(validity)

// Term is the life of an instance's certificates, which are all issued at once.
type Term struct{ Renew, Expires time.Time }

// TermFrom is the term of certificates that are issued at a moment. Renewal is due with a third of it left.
func TermFrom(issued time.Time) Term {
	return Term{Renew: issued.Add(Validity / 3 * 2), Expires: issued.Add(Validity)}
}

// TermFrom is the term of the certificates that these keys issue at a moment. None outlives its CA.
func (k *Keys) TermFrom(issued time.Time) Term {
	term := TermFrom(issued)
	_, first := k.FirstToExpire()
	term.Expires = earlier(term.Expires, first.Expires())
	if serving := k.Cluster.ForServers(issued); !serving.certificate.Equal(k.Cluster.certificate) {
		term.Renew = earlier(term.Renew, serving.Expires().Add(-servingMargin))
	}
	return term
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func (t Term) String() string {
	if t.Expires.IsZero() {
		return ""
	}
	return t.Renew.UTC().Format(time.RFC3339) + " " + t.Expires.UTC().Format(time.RFC3339)
}

// ParseTerm reads what String wrote. Anything else is no term.
func ParseTerm(text string) Term {
	first, second, _ := strings.Cut(text, " ")
	renew, _ := time.Parse(time.RFC3339, first)
	expires, _ := time.Parse(time.RFC3339, second)
	return Term{Renew: renew, Expires: expires}
}

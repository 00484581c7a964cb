package drain

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/garboard/garboard/internal/cluster/clustertest"
)

func TestCheck(t *testing.T) {
	t.Parallel()
	denying := func(verb, resource string) func(clustertest.Call) error {
		return refusing("may "+verb, resource, http.StatusForbidden, "no")
	}
	for name, test := range map[string]struct {
		change    func(*Request)
		intercept func(clustertest.Call) error
		// refusal is the end of the error, or empty for none.
		refusal string
	}{
		"an unknown node":    {change: func(r *Request) { r.Node = "n9" }, refusal: `no node "n9"`},
		"a consent for none": {change: func(r *Request) { r.ConsentFor = []string{"a/b"} }, refusal: "none is given"},
		"no cordoning":       {intercept: denying("patch", "nodes"), refusal: "permission to patch nodes"},
		"no evicting is named once": {
			intercept: denying("create", "pods/eviction"), refusal: "permission to create pods/eviction in shop",
		},
		"deleting is not needed": {intercept: denying("delete", "pods")},
		"deleting is needed for force-deleting": {
			change:    func(r *Request) { r.ForceDelete = true },
			intercept: denying("delete", "pods"),
			refusal:   "permission to delete pods in shop",
		},
		"evicting is not needed with deleting": {
			change:    func(r *Request) { r.DisableEviction = true },
			intercept: denying("create", "pods/eviction"),
		},
		"maintenance needs the Lease": {
			change:    func(r *Request) { r.Maintenance = true },
			intercept: denying("get", "leases"),
			refusal:   "permission to get leases in kube-node-lease",
		},
		"a permission in the namespace is enough": {intercept: func(c clustertest.Call) error {
			if c.Verb == "may create" && c.Namespace == "" {
				return errors.New("no")
			}
			return nil
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := clustertest.Serve(t, twoNodes+webPod+"Pod shop/web-2 ^ReplicaSet/web on:n1")
			server.Intercept(test.intercept)
			request := requestsFor("n1")[0]
			if test.change != nil {
				test.change(&request)
			}
			err := newDrainer(server).Check(t.Context(), request)
			switch {
			case test.refusal == "" && err != nil:
				t.Errorf("got %v", err)
			case test.refusal == "":
			case !errors.As(err, &Refused{}) || !strings.HasSuffix(err.Error(), test.refusal):
				t.Errorf("got %v, want a refusal that ends in %q", err, test.refusal)
			}
			if writes := server.Writes(); len(writes) > 0 {
				t.Errorf("the check made the calls %v", writes)
			}
		})
	}
}

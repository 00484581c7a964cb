package state

import (
	"fmt"
	"testing"

	"github.com/garboard/garboard/api/v1alpha1"
)

func TestConsentToFinishCountsOnceAndOnlyAfterARotationHasBegun(t *testing.T) {
	var r Rotation
	requests := v1alpha1.Requests{RotateKeys: "a", ForceFinishRotation: "a"}
	if r.Begin(requests); r.RotateAsked(requests) || r.FinishAsked(requests) {
		t.Error("a document with both tokens retires the keys at once")
	}
	earlier := requests
	for n := range 3 * handledLimit {
		requests.FinishRotation = fmt.Sprint(n)
		if !r.FinishAsked(requests) || r.ForceAsked(requests) {
			t.Fatalf("token %d is not taken as a plain request", n)
		}
		r.Finish(requests)
	}
	if r.FinishAsked(earlier) || r.RotateAsked(earlier) || len(r.Handled) != handledLimit+2 {
		t.Errorf("an earlier document asks again, with %v", r.Handled)
	}
}

package state

import (
	"slices"
	"strings"

	"github.com/garboard/garboard/api/v1alpha1"
)

// handledLimit is how many tokens of each request are remembered, since an old document may be applied again.
const handledLimit = 8

// Rotation is what a plane remembers of the rotations of its keys. How far one has come follows from the keys.
type Rotation struct {
	// Handled has the last tokens of the requests to rotate and to finish, the newest first.
	Handled []string `json:"handled,omitempty"`
	// Retiring is true from the retirement of old keys until no instance trusts them.
	Retiring bool `json:"retiring,omitempty"`
}

// RotateAsked says whether requests.rotateKeys has a new token.
func (r *Rotation) RotateAsked(requests v1alpha1.Requests) bool {
	return r.isNew("rotate", requests.RotateKeys)
}

// FinishAsked says whether either request to finish has a new token.
func (r *Rotation) FinishAsked(requests v1alpha1.Requests) bool {
	return r.isNew("finish", requests.FinishRotation) || r.ForceAsked(requests)
}

// ForceAsked says whether requests.forceFinishRotation has a new token.
func (r *Rotation) ForceAsked(requests v1alpha1.Requests) bool {
	return r.isNew("force", requests.ForceFinishRotation)
}

// Begin handles all three requests. Consent to finish counts only if it is given after a rotation has begun.
func (r *Rotation) Begin(requests v1alpha1.Requests) {
	r.handle("rotate", requests.RotateKeys)
	r.Finish(requests)
}

// Finish handles both requests to finish.
func (r *Rotation) Finish(requests v1alpha1.Requests) {
	r.handle("finish", requests.FinishRotation)
	r.handle("force", requests.ForceFinishRotation)
}

func (r *Rotation) isNew(request, token string) bool {
	return token != "" && !slices.Contains(r.Handled, request+" "+token)
}

// handle forgets only tokens of the same request, so one that stays in the spec never becomes new again.
func (r *Rotation) handle(request, token string) {
	if !r.isNew(request, token) {
		return
	}
	count := 0
	r.Handled = slices.DeleteFunc(append([]string{request + " " + token}, r.Handled...), func(handled string) bool {
		if strings.HasPrefix(handled, request+" ") {
			count++
			return count > handledLimit
		}
		return false
	})
}

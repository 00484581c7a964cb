package plan

import (
	"testing"
	"time"
)

func TestABudgetIsLiftedOnlyForALoneVoterThatCannotMove(t *testing.T) {
	cordoned := Member{Instance: Instance{Cordoned: true}, Role: Voter, InSync: true}
	for name, c := range map[string]struct {
		voters []Member
		action Action
		after  time.Duration
		want   bool
	}{
		"trapped":      {[]Member{cordoned}, Halt, holdLimit, true},
		"not for long": {[]Member{cordoned}, Halt, holdLimit - time.Second, false},
		"still moving": {[]Member{cordoned}, Wait, time.Hour, false},
		"one of two":   {[]Member{cordoned, cordoned}, Halt, time.Hour, false},
	} {
		o, step, began := Observed{Members: c.voters}, Step{Action: c.action}, time.Now()
		holds := NextHolds(NextHolds(nil, Desired{}, o, step, began), Desired{}, o, step, began.Add(c.after))
		// Another try at moving does not bring the budget back.
		holds = NextHolds(holds, Desired{}, o, Step{Action: Start}, began.Add(c.after))
		if lifted := holds[Etcd].LiftedFor != ""; lifted != c.want {
			t.Errorf("%s: got %+v", name, holds)
		}
	}
}

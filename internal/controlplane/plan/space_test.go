package plan

import "testing"

func TestAMemberThatDoesNotAnswerIsNotTakenToFitAQuota(t *testing.T) {
	small := Member{Role: Voter, InSync: true, Database: Database{Bytes: 1 << 20}}
	if !(Observed{Members: []Member{small, small}}).FitsQuota(16 << 20) {
		t.Error("two small members do not fit")
	}
	if (Observed{Members: []Member{small, small, {Role: Voter}}}).FitsQuota(16 << 20) {
		t.Error("a member of unknown size fits")
	}
}

package plan

import (
	"testing"
	"time"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func unscheduled(name string, part Part) Instance {
	return Instance{Name: name, Part: part, Phase: Running, Since: noon, Failures: MaxStartFailures, Pending: true}
}

func TestMembersThatWaitForNodesHaveLostAQuorumOnlyIfTheyHadOne(t *testing.T) {
	for lastInSync, want := range map[time.Time]Reason{{}: Pending, noon: QuorumLost} {
		o := Observed{Formed: true, Members: []Member{
			{Instance: Instance{Name: "etcd-1", Phase: Running}, Role: Voter, Applied: 1, LastInSync: lastInSync},
			{Instance: unscheduled("etcd-2", Etcd), Role: Voter}, {Instance: unscheduled("etcd-3", Etcd), Role: Voter},
		}}
		if step := Next(Desired{}, o, noon); step.Reason != want {
			t.Errorf("want %s, got %s: %s", want, step.Reason, step)
		}
	}
}

// cordonedPlane is a SingleReplica plane whose member and API server are on a cordoned node.
func cordonedPlane() (Desired, Observed) {
	serving := func(name string, part Part) Instance {
		return Instance{Name: name, Part: part, Phase: Running, Ready: true, EverReady: true, Cordoned: true}
	}
	return Desired{Parts: map[Part]Target{Etcd: {Replicas: 1}, APIServer: {Replicas: 1}}}, Observed{
		Formed: true, EverPublished: true, PublishedCurrent: true,
		Servers: []Instance{serving("apiserver-1", APIServer)},
		Members: []Member{{Instance: serving("etcd-1", Etcd), Role: Voter, InSync: true, Traffic: Serving}},
	}
}

func TestAMemberThatWaitsForItsVolumeHoldsUpNoOtherPart(t *testing.T) {
	d, o := cordonedPlane()
	o.Members = append(o.Members, Member{Instance: unscheduled("etcd-2", Etcd), Role: Learner})
	if step := Next(d, o, noon); step.Task() != "create apiserver" {
		t.Errorf("got %s", step)
	}
}

func TestAMoveIsCancelledIfItsSuccessorNeverAnswers(t *testing.T) {
	d, o := cordonedPlane()
	o.Servers[0].Relocating = &Relocation{}
	o.Servers = append(o.Servers, Instance{Name: "apiserver-2", Part: APIServer, Phase: Running, Since: noon})
	for after, want := range map[time.Duration]bool{readyLimit: false, readyLimit + time.Second: true} {
		if step := Next(d, o, noon.Add(after)); (step.Action == CancelRelocation) != want {
			t.Errorf("after %s: got %s", after, step)
		}
	}
}

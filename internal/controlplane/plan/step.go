package plan

import (
	"cmp"
	"errors"
	"strings"
)

// Action is what a step asks of the engine.
type Action string

// The actions. Each is safe to repeat.
const (
	// Done, Wait and Halt ask for nothing. Waiting is expected to help with Wait, and not with Halt.
	Done Action = "done"
	Wait Action = "wait"
	Halt Action = "halt"

	// Create records a new instance of a part, at the desired revision.
	Create Action = "create"
	Start  Action = "start"
	// Stop asks an instance to finish its requests and end. Kill does not ask.
	Stop Action = "stop"
	Kill Action = "kill"
	// Discard forgets a stopped instance and deletes its files. SetAside keeps the files.
	Discard  Action = "discard"
	SetAside Action = "set aside"

	// Add makes a candidate a learner, Promote makes a learner a voter, and Remove takes either out.
	Add     Action = "add"
	Promote Action = "promote"
	Remove  Action = "remove"
	// Drain has a voter give up leadership and its clients. Resume has it take clients again.
	Drain  Action = "drain"
	Resume Action = "resume"
	// Compare begins a comparison of the members' data at one revision.
	Compare Action = "compare"

	// Admit lets an API server get clients, and Withhold keeps new ones from it.
	Admit    Action = "send clients to"
	Withhold Action = "keep clients from"

	// Publish writes the objects that Garboard keeps inside the cluster.
	Publish Action = "publish"
	// HandOver starts a gateway's successor, to which it passes its socket.
	HandOver Action = "hand over"
	// ReleaseLease frees a part's Lease, whose holder has ended.
	ReleaseLease Action = "release the Lease of"
	// RollBack gives up a part's revision for the last one that worked.
	RollBack Action = "roll back"
	// Relocate marks an instance for replacement by one elsewhere, and CancelRelocation takes that back.
	Relocate         Action = "move"
	CancelRelocation Action = "cancel the move of"

	// BackUp begins a backup.
	BackUp Action = "back up"
	// Defragment has a member leave traffic, shrink its file and come back.
	Defragment Action = "defragment"
	// Disarm clears the alarm NOSPACE through a member.
	Disarm Action = "clear the alarm through"
	// Recover makes a member the founder of a new cluster, with the data that it has, and removes all others.
	Recover Action = "recover from"

	// AddKeys stores new keys, which every instance is then to trust. SwitchKeys has those sign and encrypt.
	AddKeys    Action = "add new keys"
	SwitchKeys Action = "switch to the new keys"
	// Survey begins to encrypt every Secret with the new key, and to look for what depends on the old keys.
	Survey Action = "look for users of the old keys"
	// RetireKeys drops the old keys. KeepKeys turns a request for that down.
	RetireKeys Action = "retire the old keys"
	KeepKeys   Action = "keep the old keys"

	// Stage records a member that is to receive a backup, apart from the plane's cluster.
	Stage Action = "stage"
	// Switch gives up the plane's cluster, keys and spec for those of the staged member.
	Switch Action = "switch to"
	// CancelRestore gives up a restore that has not switched.
	CancelRestore Action = "cancel the restore"
)

// Reason is a step's cause in one word, as conditions give it.
type Reason string

// The reasons.
const (
	AsSpecified       Reason = "AsSpecified"
	Starting          Reason = "Starting"
	ScalingUp         Reason = "ScalingUp"
	ScalingDown       Reason = "ScalingDown"
	Rolling           Reason = "Rolling"
	RestartingInPlace Reason = "RestartingInPlace"
	ChangingLeader    Reason = "ChangingLeader"
	Healing           Reason = "Healing"
	Paused            Reason = "Paused"
	FallingAsleep     Reason = "FallingAsleep"
	Sleeping          Reason = "Sleeping"
	Pending           Reason = "Pending"
	WaitingForNode    Reason = "WaitingForNode"
	NoLeader          Reason = "NoLeader"
	QuorumLost        Reason = "QuorumLost"
	DiskFull          Reason = "DiskFull"
	NoRoom            Reason = "NoRoom"
	UnknownMember     Reason = "UnknownMember"
	DataMismatch      Reason = "DataMismatch"
	CannotCompare     Reason = "CannotCompare"
	CannotStart       Reason = "CannotStart"
	CrashLooping      Reason = "CrashLooping"
	NotReady          Reason = "NotReady"
	RolledBack        Reason = "RolledBack"
	ChangingVersion   Reason = "ChangingVersion"
	VersionTooLow     Reason = "VersionTooLow"
	Scheduled         Reason = "ScheduledBackup"
	BackupFailed      Reason = "BackupFailed"
	Defragmenting     Reason = "Defragmenting"
	NoSpace           Reason = "NoSpace"
	QuotaTooLow       Reason = "QuotaTooLow"
	Rebuilding        Reason = "Rebuilding"
	RotatingKeys      Reason = "RotatingKeys"
	Restoring         Reason = "Restoring"
	RestoreCancelled  Reason = "RestoreCancelled"
)

// Step is the next thing to do, and why.
type Step struct {
	Action Action
	Part   Part
	// Name is the instance to act on. A step on a whole part has none.
	Name    string
	Reason  Reason
	Message string
	// Disposable is set on Remove if the member's data may be deleted afterwards.
	Disposable bool
}

// Acts says whether the engine has anything to do.
func (s Step) Acts() bool { return s.Action != Done && s.Action != Wait && s.Action != Halt }

// heldUp is true of a step that depends on someone else, and so may take long or never end.
func (s Step) heldUp() bool {
	return s.Action == Halt || s.Reason == WaitingForNode || s.Reason == Pending
}

// Task is the action and its object, such as "promote etcd-2".
func (s Step) Task() string {
	object := cmp.Or(s.Name, string(s.Part))
	return strings.TrimSpace(string(s.Action) + " " + object)
}

func (s Step) String() string {
	if !s.Acts() {
		return s.Message
	}
	return s.Task() + ": " + s.Message
}

var done = Step{Action: Done, Reason: AsSpecified, Message: "the control plane is as specified"}

// firstNeeded returns the first step that is not done.
func firstNeeded(decisions ...func() Step) Step {
	for _, decide := range decisions {
		if step := decide(); step != done {
			return step
		}
	}
	return done
}

func (i Instance) step(action Action, reason Reason, message string) Step {
	return Step{Action: action, Part: i.Part, Name: i.Name, Reason: reason, Message: message}
}

func (p Part) step(action Action, reason Reason, message string) Step {
	return Step{Action: action, Part: p, Reason: reason, Message: message}
}

func halt(reason Reason, message string) Step {
	return Step{Action: Halt, Reason: reason, Message: message}
}

func wait(reason Reason, message string) Step {
	return Step{Action: Wait, Reason: reason, Message: message}
}

// retire stops an instance, and discards it once it has stopped.
func (i Instance) retire(reason Reason, message string) Step {
	switch i.Phase {
	case Running:
		return i.step(Stop, reason, message)
	case Stopping:
		return i.step(Wait, reason, "waiting for "+i.Name+" to finish its requests")
	}
	return i.step(Discard, reason, message)
}

// NotYet is the error of a step that was refused for now, and is expected to work when repeated.
type NotYet struct{ Cause error }

func (e NotYet) Error() string { return e.Cause.Error() }
func (e NotYet) Unwrap() error { return e.Cause }

// Later returns a NotYet with a text as its cause.
func Later(why string) error { return NotYet{Cause: errors.New(why)} }

package plan

import (
	"maps"
	"slices"
	"time"
)

// Far more steps than any change takes; it bounds a forecast, whatever it is given.
const forecastLimit = 500

// Forecast returns the steps to the desired state if each of them works. The last is Done or Halt,
// or a Wait that no step can end. created counts the instances of each part that there have ever been.
func Forecast(d Desired, o Observed, created map[Part]int, now time.Time) []Step {
	f := forecast{Observed: o, desired: d, now: now, created: map[Part]int{}}
	f.Members, f.Servers = slices.Clone(o.Members), slices.Clone(o.Servers)
	f.desired.Parts, f.Leases, f.Comparison = maps.Clone(d.Parts), nil, Comparison{}
	for part, target := range f.desired.Parts {
		// Every roll is assumed to work.
		target.MustLead, target.Overlap = false, 0
		f.desired.Parts[part] = target
	}
	// Scheduled backups, rotations and new relocations are no part of a change, and no node is expected to come.
	f.Backups.Due, f.RelocationsResume, f.desired.RoomPatience = time.Time{}, now.AddDate(1, 0, 0), 0
	f.Keys = Keys{}
	var steps []Step
	var step Step
	for range forecastLimit {
		step = Next(f.desired, f.Observed, f.now)
		switch {
		case step.Action == Create:
			f.created[step.Part]++
			f.create(step.Part, InstanceName(step.Part, created[step.Part]+f.created[step.Part]))
		case step.Acts():
			f.assume(step)
		case step.Action == Wait:
			f.settle()
			continue
		default:
			return append(steps, step)
		}
		steps = append(steps, step)
	}
	return append(steps, step)
}

type forecast struct {
	Observed
	desired Desired
	created map[Part]int
	now     time.Time
}

func (f *forecast) create(part Part, name string) {
	instance := Instance{Name: name, Since: f.now, Part: part, Revision: f.desired.Parts[part].Revision}
	if part != Etcd {
		instance.Release, instance.Withheld = f.desired.Release, f.WithholdsNew(part)
		f.Servers = append(f.Servers, instance)
		return
	}
	f.Members = append(f.Members, Member{Instance: instance, Role: Candidate})
	f.FreeSlots--
}

func (f *forecast) assume(step Step) {
	switch step.Action {
	case Publish:
		f.PublishedCurrent, f.EverPublished = true, true
	case BackUp:
		f.Backups = Backups{SavedFor: f.desired.Release, SavedAt: f.now}
	case Compare:
		f.Comparison = Comparison{Running: true}
	case Add, Remove:
		f.Comparison = Comparison{}
	case Discard, SetAside:
		f.Members = except(f.Members, step.Name)
		f.Servers = where(f.Servers, func(i Instance) bool { return i.Name != step.Name })
	}
	for at := range f.Servers {
		if f.Servers[at].Name == step.Name {
			f.assumePhase(&f.Servers[at], step.Action)
		}
	}
	for at := range f.Members {
		if f.Members[at].Name == step.Name {
			f.assumePhase(&f.Members[at].Instance, step.Action)
			f.assumeMember(&f.Members[at], step)
		}
	}
}

func (f *forecast) assumePhase(i *Instance, action Action) {
	if phase, changes := map[Action]Phase{Start: Running, Stop: Stopping, Kill: Stopped}[action]; changes {
		i.Phase, i.Since, i.Ready, i.Failures = phase, f.now, false, 0
		i.Renew, i.Expires, i.Passing, i.Silence = time.Time{}, time.Time{}, false, Silence{}
	}
	switch action {
	case CancelRelocation:
		i.Relocating = nil
	case HandOver, Start:
		if i.Part == Gateway {
			i.Revision = f.desired.Parts[Gateway].Revision
		}
	case Admit:
		i.Withheld, i.Ready, i.EverReady = false, true, true
	case Withhold:
		i.Withheld = true
	}
}

func (f *forecast) assumeMember(m *Member, step Step) {
	switch step.Action {
	case Start:
		m.Revision, m.Traffic = f.desired.Parts[Etcd].Revision, Serving
	case Kill:
		m.InSync = false
	case Add:
		m.Role = Learner
	case Promote:
		m.Role = Voter
	case Remove:
		m.Role, m.InSync, m.Ready, m.Disposable = Removed, false, false, step.Disposable
	case Drain:
		m.Traffic, m.Ready = Draining, false
	case Resume:
		m.Traffic = Serving
	case Defragment:
		m.Database.Bytes = m.Database.InUse
		m.Database.Defragmented, m.Database.DefragmentedAt = 0, m.Database.Revision
	case Disarm:
		f.Alarm = ""
	}
}

// settle lets time pass: what was starting is ready, and what was stopping has stopped.
func (f *forecast) settle() {
	f.now, f.Backups.Running = f.now.Add(longestBackoff), false
	if f.Comparison.Running {
		all := names(f.Comparable())
		f.Comparison = Comparison{At: f.now.Add(time.Hour), Compared: all, Agreed: all}
	}
	for at := range f.Servers {
		f.settleInstance(&f.Servers[at])
	}
	for at := range f.Members {
		m := &f.Members[at]
		f.settleInstance(&m.Instance)
		if m.Phase == Running && !f.Formed {
			f.Formed, m.Role = true, Voter
		}
		if m.Traffic == Draining {
			m.Traffic = Drained
		}
		m.InSync, m.Database.Defragmenting = m.Phase == Running && m.Role != Removed, false
		m.Ready = m.InSync && m.Role == Voter && m.Traffic == Serving
		m.Leader = m.Leader && m.Ready
	}
	if !slices.ContainsFunc(f.Members, func(m Member) bool { return m.Leader }) {
		if at := slices.IndexFunc(f.Members, func(m Member) bool { return m.Ready }); at >= 0 {
			f.Members[at].Leader = true
		}
	}
}

func (f *forecast) settleInstance(i *Instance) {
	switch i.Phase {
	case Running, Crashing:
		i.Phase = Running
		i.Passing, i.Warm, i.Silence = true, true, Silence{}
		i.Ready = !i.Withheld
		i.EverReady = i.EverReady || i.Ready
	case Stopping:
		i.Phase = Retired
	}
}

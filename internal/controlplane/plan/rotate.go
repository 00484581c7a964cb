package plan

// Keys is how the rotation of a plane's keys stands. Each change of the keys makes the instances that
// hold them outdated. So a rotation takes its next step only when no instance from before the last is left.
type Keys struct {
	// Due says which keys are to get a successor, and why. It is empty if none is.
	Due string
	// HasNext means that some keys have a successor that does not sign yet.
	HasNext bool
	// HasOld means that some keys have a predecessor that is still trusted.
	HasOld bool
	// Expired means that a CA has expired, so that no instance works, and that it is due or has a successor.
	Expired bool
	// Finish is the user's consent to retire the old keys if nothing depends on them, and Force if something does.
	Finish, Force bool
	// Surveying means that a survey runs. Surveyed means that one has ended which is recent enough to act on.
	Surveying, Surveyed bool
	// MayBeNeeded means that the survey has found something that depends on the old keys, or has failed.
	MayBeNeeded bool
	// EarlierBackup means that a backup is being taken with keys that lack the successors.
	EarlierBackup bool
	// PublishFailed means that the cluster has refused Garboard's objects, which name the CAs.
	PublishFailed bool
}

// rotate is reached when the plane is otherwise as specified.
func (p planner) rotate() Step {
	k := p.Keys
	switch {
	case k.HasNext && k.EarlierBackup:
		return wait(RotatingKeys, "waiting for a backup that does not have the new keys")
	case k.HasNext:
		return keysStep(SwitchKeys, "every instance trusts them")
	case k.Due != "":
		return keysStep(AddKeys, k.Due)
	case !k.HasOld || k.Surveyed && !k.Finish:
		return done
	case !k.Surveyed && k.Surveying:
		return wait(RotatingKeys,
			"waiting for the Secrets to be encrypted again, and for the list of what uses the old keys")
	case !k.Surveyed:
		return keysStep(Survey, "every instance uses the new keys")
	case !k.MayBeNeeded:
		return keysStep(RetireKeys, "nothing depends on them")
	case k.Force:
		return keysStep(RetireKeys, "that was forced")
	}
	return keysStep(KeepKeys, "something may still depend on them")
}

// forceRotation lets a forced finish go on although the cluster refuses Garboard's objects. Whoever holds
// a leaked key could otherwise keep it valid with a policy.
func (p planner) forceRotation() Step {
	if p.PublishedCurrent = true; !p.Keys.Force || !p.Keys.PublishFailed || p.change() != done {
		return done
	}
	return p.rotate()
}

// replaceExpiredCA does not wait for the instances to trust the successor, since they cannot run.
func (p planner) replaceExpiredCA() Step {
	if k := p.Keys; k.Expired && k.HasNext {
		return keysStep(SwitchKeys, "a CA has expired")
	} else if k.Expired && k.Due != "" {
		return keysStep(AddKeys, k.Due)
	}
	return done
}

func keysStep(action Action, message string) Step {
	return Step{Action: action, Reason: RotatingKeys, Message: message}
}

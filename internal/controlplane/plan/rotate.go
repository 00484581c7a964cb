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
	// Expired means that a CA which signs has expired, so that no instance works.
	Expired bool
	// Finish is the user's consent to retire the old keys if nothing depends on them, and Force if something does.
	Finish, Force bool
	// Surveying means that a survey runs. Surveyed means that one has ended which is recent enough to act on.
	Surveying, Surveyed bool
	// Depended means that the survey has found something that depends on the old keys, or has failed.
	Depended bool
}

// rotate is reached when the plane is otherwise as specified.
func (p planner) rotate() Step {
	k := p.Keys
	switch {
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
	case !k.Depended:
		return keysStep(RetireKeys, "nothing depends on them")
	case k.Force:
		return keysStep(RetireKeys, "that was forced")
	}
	return keysStep(KeepKeys, "something may still depend on them")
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

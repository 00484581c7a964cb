// Package classify says what stands between a node and its drain. It does no I/O.
package classify

// The classes of blockers and warnings. docs/drain.md explains each.
const (
	// The eviction is refused.
	BudgetInUse              = "BudgetInUse"
	HeldByOperator           = "HeldByOperator"
	BudgetNeverAllows        = "BudgetNeverAllows"
	SingleReplica            = "SingleReplica"
	OverlappingBudgets       = "OverlappingBudgets"
	UnreadyUnderBrokenBudget = "UnreadyUnderBrokenBudget"
	SiblingUnhealthy         = "SiblingUnhealthy"
	ReplacementUnschedulable = "ReplacementUnschedulable"
	BudgetUncomputable       = "BudgetUncomputable"
	BudgetStale              = "BudgetStale"
	WebhookMoving            = "WebhookMoving"
	WebhookRefuses           = "WebhookRefuses"
	WebhookDown              = "WebhookDown"
	NamespaceTerminating     = "NamespaceTerminating"
	Forbidden                = "Forbidden"
	APIUnavailable           = "APIUnavailable"
	CannotBegin              = "CannotBegin"
	EvictionPending          = "EvictionPending"

	// The pod is deleted, and stays.
	ShuttingDown         = "ShuttingDown"
	Finalizer            = "Finalizer"
	FinalizerUnremovable = "FinalizerUnremovable"
	OverdueOnReadyNode   = "OverdueOnReadyNode"
	TeardownStuck        = "TeardownStuck"
	NodeUnreachable      = "NodeUnreachable"
	NodeNotReady         = "NodeNotReady"
	NodeDeleted          = "NodeDeleted"

	// The pod comes back.
	ToleratesCordon   = "ToleratesCordon"
	PinnedToNode      = "PinnedToNode"
	OperatorRecreates = "OperatorRecreates"
	DaemonSetPod      = "DaemonSetPod"
	Uncordoned        = "Uncordoned"

	// The drain would do harm.
	BarePod          = "BarePod"
	NonWorkloadOwner = "NonWorkloadOwner"
	EmptyDirData     = "EmptyDirData"
	LocalVolume      = "LocalVolume"
	VolumeAttached   = "VolumeAttached"
	JobInterrupted   = "JobInterrupted"
	QuorumAtRisk     = "QuorumAtRisk"
	QuorumPresumed   = "QuorumPresumed"
	QuorumTurn       = "QuorumTurn"
	GoesLast         = "GoesLast"
)

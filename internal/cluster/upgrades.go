package cluster

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Condition is the part of one that all projects' kinds share.
type Condition struct {
	Type               string      `json:"type"`
	Status             string      `json:"status"`
	Reason             string      `json:"reason"`
	Message            string      `json:"message"`
	LastTransitionTime metav1.Time `json:"lastTransitionTime"`
}

// Conditions are those of one object.
type Conditions []Condition

// Find has an empty status for one that is missing.
func (c Conditions) Find(name string) Condition {
	for _, condition := range c {
		if condition.Type == name {
			return condition
		}
	}
	return Condition{}
}

// Holds says whether a condition is True.
func (c Conditions) Holds(name string) bool {
	return c.Find(name).Status == string(metav1.ConditionTrue)
}

// ClusterVersion is OpenShift's record of its installation and upgrades.
type ClusterVersion struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		Conditions Conditions `json:"conditions"`
		// History has the newest first.
		History []struct {
			State       string      `json:"state"`
			Version     string      `json:"version"`
			StartedTime metav1.Time `json:"startedTime"`
		} `json:"history"`
	} `json:"status"`
}

// MachineConfigPool is OpenShift's set of nodes that are updated in turn.
type MachineConfigPool struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		NodeSelector *metav1.LabelSelector `json:"nodeSelector"`
		Paused       bool                  `json:"paused"`
	} `json:"spec"`
	Status struct {
		Conditions Conditions `json:"conditions"`
	} `json:"status"`
}

// Machine is OpenShift's, or Cluster API's.
type Machine struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		LifecycleHooks map[string][]struct {
			Name  string `json:"name"`
			Owner string `json:"owner"`
		} `json:"lifecycleHooks"`
	} `json:"spec"`
	Status struct {
		NodeRef struct {
			Name string `json:"name"`
		} `json:"nodeRef"`
		Conditions Conditions `json:"conditions"`
	} `json:"status"`
}

// WorkloadCluster is Cluster API's Cluster.
type WorkloadCluster struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		ControlPlaneRef struct {
			Kind string `json:"kind"`
			Name string `json:"name"`
		} `json:"controlPlaneRef"`
	} `json:"spec"`
	Status struct {
		Conditions Conditions `json:"conditions"`
	} `json:"status"`
}

package cluster

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// These types have only the fields that Garboard reads of other projects' objects.

// ServiceReference names the Service that an API server calls.
type ServiceReference struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// CustomResourceDefinition leaves out the schemas, which are most of its size.
type CustomResourceDefinition struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Group    string `json:"group"`
		Versions []struct {
			Name string `json:"name"`
		} `json:"versions"`
		Conversion struct {
			Webhook struct {
				ClientConfig struct {
					Service ServiceReference `json:"service"`
				} `json:"clientConfig"`
			} `json:"webhook"`
		} `json:"conversion"`
	} `json:"spec"`
}

// Converter is the Service that converts between its versions. It is empty if none is needed.
func (d *CustomResourceDefinition) Converter() ServiceReference {
	if len(d.Spec.Versions) < 2 {
		return ServiceReference{}
	}
	return d.Spec.Conversion.Webhook.ClientConfig.Service
}

// APIService registers an API group. Its spec has a Service if another server provides that group.
type APIService struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Group    string            `json:"group"`
		Version  string            `json:"version"`
		Service  *ServiceReference `json:"service"`
		CABundle []byte            `json:"caBundle"`
	} `json:"spec"`
	Status struct {
		Conditions Conditions `json:"conditions"`
	} `json:"status"`
}

// Certificate is cert-manager's.
type Certificate struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		NotBefore   metav1.Time `json:"notBefore"`
		NotAfter    metav1.Time `json:"notAfter"`
		RenewalTime metav1.Time `json:"renewalTime"`
		Conditions  Conditions  `json:"conditions"`
	} `json:"status"`
}

// PostgresCluster is CloudNativePG's Cluster.
type PostgresCluster struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Instances int `json:"instances"`
	} `json:"spec"`
	Status struct {
		CurrentPrimary string `json:"currentPrimary"`
		TargetPrimary  string `json:"targetPrimary"`
	} `json:"status"`
}

// LonghornReplica is one node's copy of a Longhorn volume.
type LonghornReplica struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Node      string `json:"nodeID"`
		Volume    string `json:"volumeName"`
		HealthyAt string `json:"healthyAt"`
		FailedAt  string `json:"failedAt"`
	} `json:"spec"`
}

// Healthy says whether the replica has had all the data, and has not failed since.
func (r *LonghornReplica) Healthy() bool { return r.Spec.HealthyAt != "" && r.Spec.FailedAt == "" }

// CephCluster is Rook's.
type CephCluster struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		Ceph struct {
			Health string `json:"health"`
			// Details are Ceph's failing health checks, by their code.
			Details map[string]struct {
				Message string `json:"message"`
			} `json:"details"`
		} `json:"ceph"`
	} `json:"status"`
}

// VirtualMachine is KubeVirt's VirtualMachineInstance.
type VirtualMachine struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		Conditions Conditions `json:"conditions"`
		Migration  struct {
			Failed        bool   `json:"failed"`
			FailureReason string `json:"failureReason"`
		} `json:"migrationState"`
	} `json:"status"`
}

// OperatorName is the name of Garboard's operator, and of the Lease that it renews while it acts.
const OperatorName = "garboard-operator"

// IsOperator says whether a pod's labels are those of Garboard's operator.
func IsOperator(labels map[string]string) bool {
	return labels["app.kubernetes.io/name"] == OperatorName
}

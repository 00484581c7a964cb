package cluster

import (
	"time"

	"github.com/garboard/garboard/api/v1alpha1"
)

// Live is the Kind of a Source that is no dump.
const Live = "live cluster"

// Source is a snapshot with where it came from, and what was found beside its objects.
type Source struct {
	*Snapshot
	// Kind is Live, or the kinds of dump.
	Kind    string
	Version string
	// TimeFrom says how Now was found, and TimeRough that it may be some minutes early.
	TimeFrom  string
	TimeRough bool
	// TimeGuessed means that Now comes from the objects or the files, since the dump has no timestamp.
	TimeGuessed bool
	// Problems are what could not be read.
	Problems []string
	// Files has the file of each object, where there is more than one.
	Files map[v1alpha1.ObjectRef]string

	// ServingCertificate is the API server's. It is nil if the source does not show it.
	ServingCertificate *Validity

	// Logs has the end of each log that TellingLogs names.
	Logs map[ContainerKey]Log
	// KubeletLogs are by node, and LateConnections are those of API servers. Both have only their telling lines.
	KubeletLogs     map[string]Log
	LateConnections []Log
	Etcd            EtcdReport
}

// EtcdReport is what etcdctl said when a dump was taken.
type EtcdReport struct {
	File string
	// Voters are by name, with why each is unhealthy, if it is.
	Voters map[string]string
	// OutOfSpace is the file that shows etcd's NOSPACE alarm, if one does.
	OutOfSpace string
}

// Validity is the time in which a certificate is valid.
type Validity struct {
	NotBefore time.Time `json:"notBefore"`
	NotAfter  time.Time `json:"notAfter"`
}

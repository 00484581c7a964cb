package process

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/garboard/garboard/internal/atomicfile"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/gateway"
)

const tidyInterval = 30 * time.Second

// SyncMembers tells the gateways of every instance.
func (p *Platform) SyncMembers(_ context.Context, plane *state.Plane) error {
	return p.writeBackends(plane)
}

// Sync maintains the backend lists, the tunnel servers, the kubeconfig and the size of the logs.
// Serving does not depend on the last two.
func (p *Platform) Sync(_ context.Context, plane *state.Plane, upkeep platform.Upkeep) ([]platform.Notice, error) {
	p.keepSparePorts(plane, upkeep.ReadyGateways)
	failed := p.syncKubeconfig(upkeep)
	if time.Since(p.logsTidied) > tidyInterval {
		if err := p.folder.tidyLogs(plane); err != nil {
			failed = errors.Join(failed, fmt.Errorf("cannot rotate the logs: %w", err))
		} else {
			p.logsTidied = time.Now()
		}
	}
	var notices []platform.Notice
	if failed != nil {
		notices = append(notices, platform.Notice{Effect: platform.Warns, Message: failed.Error()})
	}
	return notices, errors.Join(p.writeBackends(plane), p.syncTunnels(plane, upkeep))
}

// writeBackends lists every instance that may get clients. The gateways find out by themselves which are ready.
func (p *Platform) writeBackends(plane *state.Plane) error {
	lists := map[string][]byte{apiGateway: {}, etcdGateway: {}}
	for _, i := range plane.Instances {
		address := AddressOf(i)
		switch {
		case i.Part == plan.APIServer && !i.Withheld:
			lists[apiGateway] = fmt.Appendln(lists[apiGateway], address.Client())
		case i.Part == plan.Etcd && i.Role != plan.Staged:
			target := gateway.Target{Address: address.Client(), Health: address.Control()}
			lists[etcdGateway] = fmt.Appendln(lists[etcdGateway], target)
		}
	}
	for name, list := range lists {
		if err := atomicfile.WriteUnsynced(filepath.Join(p.folder.workDir(name), backendsFile), list); err != nil {
			return err
		}
	}
	return nil
}

// KubeconfigPath is the admin's kubeconfig, which the supervisor keeps valid.
func (f Folder) KubeconfigPath() string { return f.Path("kubeconfig") }

// syncKubeconfig replaces only the address and the credentials, since kubectl stores the user's settings in the file.
func (p *Platform) syncKubeconfig(upkeep platform.Upkeep) error {
	path, revisionPath := p.folder.KubeconfigPath(), p.folder.Path("run", "kubeconfig-revision")
	if p.kubeconfigChecked == fileVersion(path)+upkeep.KubeconfigRevision {
		return nil
	}
	// A revision that cannot be read is not the current one.
	revision, _ := os.ReadFile(revisionPath)
	existing, err := clientcmd.LoadFromFile(path)
	usable := err == nil && len(existing.AuthInfos) > 0 && len(existing.Clusters) > 0
	if usable && string(revision) == upkeep.KubeconfigRevision {
		p.kubeconfigChecked = fileVersion(path) + upkeep.KubeconfigRevision
		return nil
	}

	content, err := upkeep.Kubeconfig()
	if err != nil {
		return err
	}
	if issued, err := clientcmd.Load(content); err == nil && usable {
		maps.Copy(existing.Clusters, issued.Clusters)
		maps.Copy(existing.AuthInfos, issued.AuthInfos)
		if content, err = clientcmd.Write(*existing); err != nil {
			return err
		}
	}
	if err := atomicfile.WriteUnsynced(path, content); err != nil {
		return err
	}
	return atomicfile.WriteUnsynced(revisionPath, []byte(upkeep.KubeconfigRevision))
}

//go:build e2e

package e2e_test

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/garboard/garboard/internal/sleep"
	"github.com/garboard/garboard/test/harness"
	"github.com/garboard/garboard/test/testbed"
)

const (
	bedGroup   = "infrastructure.cluster.x-k8s.io"
	bedVersion = bedGroup + "/v1beta2"
	// provisioned is the member of a patch that tells Cluster API that an object is ready.
	provisioned = `"status": {"initialization": {"provisioned": true}, "conditions": [` +
		`{"type": "Ready", "status": "True", "reason": "Ready", "lastTransitionTime": "2020-01-01T00:00:00Z"}]}`
)

// infrastructure is a provider whose machines are the bed's, behind its NAT.
type infrastructure struct {
	bed      testbed.Bed
	client   client.Client
	machines map[types.UID]testbed.Node
}

func runInfrastructure(t *testing.T, m management) {
	for _, kind := range []string{"BedCluster", "BedClusterTemplate", "BedMachine", "BedMachineTemplate"} {
		m.Apply(openKind(bedGroup, "v1beta2", kind)).OK()
	}
	m.Kubectl("wait", "crd", "--all", "--for=condition=Established").OK()
	i := infrastructure{bed: m.bed, client: m.Client(), machines: map[types.UID]testbed.Node{}}
	// It has to outlast the test's own context, to delete the machines.
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	t.Cleanup(func() {
		stop()
		running.Wait()
		for _, machine := range i.machines {
			harness.Must(t, machine.PowerOff())
		}
	})
	running.Go(func() {
		for sleep.For(ctx, 500*time.Millisecond) {
			err := errors.Join(i.each(ctx, "BedCluster", i.syncCluster), i.each(ctx, "BedMachine", i.syncMachine))
			if err != nil && ctx.Err() == nil {
				t.Errorf("the infrastructure provider has failed: %v", err)
				return
			}
		}
	})
}

func (i infrastructure) each(
	ctx context.Context, kind string, sync func(context.Context, *unstructured.Unstructured) error,
) error {
	var all unstructured.UnstructuredList
	all.SetAPIVersion(bedVersion)
	all.SetKind(kind + "List")
	err := i.client.List(ctx, &all)
	for _, object := range all.Items {
		err = errors.Join(err, client.IgnoreNotFound(sync(ctx, &object)))
	}
	return err
}

func (i infrastructure) patch(ctx context.Context, object client.Object, members string) error {
	return i.client.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte("{"+members+"}")))
}

func (i infrastructure) syncCluster(ctx context.Context, cluster *unstructured.Unstructured) error {
	if cluster.Object["status"] != nil {
		return nil
	}
	return i.patch(ctx, cluster, provisioned)
}

func (i infrastructure) syncMachine(ctx context.Context, object *unstructured.Unstructured) error {
	node, exists := i.machines[object.GetUID()]
	owner := metav1.GetControllerOf(object)
	switch {
	case exists && object.GetDeletionTimestamp() != nil:
		delete(i.machines, object.GetUID())
		return errors.Join(node.PowerOff(), i.patch(ctx, object, `"metadata": {"finalizers": null}`))
	case exists || owner == nil || owner.Kind != "Machine":
		return nil
	}
	var machine clusterv1.Machine
	key := client.ObjectKey{Namespace: object.GetNamespace(), Name: owner.Name}
	if err := i.client.Get(ctx, key, &machine); err != nil || machine.Spec.Bootstrap.DataSecretName == nil {
		return err
	}
	var bootstrap corev1.Secret
	key.Name = *machine.Spec.Bootstrap.DataSecretName
	if err := i.client.Get(ctx, key, &bootstrap); err != nil {
		return err
	}
	if err := i.patch(ctx, object, `"metadata": {"finalizers": ["`+bedGroup+`/bed"]}`); err != nil {
		return err
	}
	node, err := i.boot(strings.TrimPrefix(machine.Spec.Version, "v"))
	i.machines[object.GetUID()] = node
	if err == nil {
		err = runCloudConfig(node, bootstrap.Data["value"])
	}
	if err != nil {
		return err
	}
	return i.patch(ctx, object, `"spec": {"providerID": "bed://`+node.Name()+`"}, `+provisioned)
}

// boot starts a machine. It has the kubelet of 1.33 for that version, and otherwise the one on PATH.
func (i infrastructure) boot(version string) (node testbed.Node, err error) {
	node = i.bed.Worker(int(usedWorkers.Add(1)))
	if strings.HasPrefix(version, "1.33.") {
		node.Programs, err = filepath.Abs("../../.tools/node-1.33/bin")
	}
	images, unwritten := i.bed.AddonArchives(version)
	if err := errors.Join(err, unwritten); err != nil {
		return node, err
	}
	if err := node.Boot(append(images, i.bed.Archive("toolbox"), i.bed.Archive("garboard"))...); err != nil {
		return node, err
	}
	return node, node.SetFile("/etc/kubernetes/kubelet.conf.d/20-provider.conf",
		"apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nproviderID: bed://"+node.Name())
}

// runCloudConfig does the part of cloud-init that the kubeadm bootstrap provider uses.
func runCloudConfig(node testbed.Node, content []byte) error {
	var config struct {
		Files    []struct{ Path, Content string } `json:"write_files"`
		Commands []string                         `json:"runcmd"`
	}
	err := yaml.Unmarshal(content, &config)
	for _, file := range config.Files {
		err = errors.Join(err, node.Command("mkdir", "-p", filepath.Dir(file.Path)).Run(),
			node.SetFile(file.Path, file.Content))
	}
	for _, command := range config.Commands {
		// Kubeadm adds its own flag at the end.
		join, _, _ := strings.Cut(command, "&&")
		err = errors.Join(err, node.Kubeadm(join))
	}
	return err
}

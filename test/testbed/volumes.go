package testbed

import (
	"fmt"
	"os"
)

// A volume serves one claim and is then kept, so a node has enough for a long run.
const volumesPerNode = 40

const storageClass = `
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: local
  annotations: {storageclass.kubernetes.io/is-default-class: "true"}
provisioner: kubernetes.io/no-provisioner
volumeBindingMode: WaitForFirstConsumer
`

const volume = `---
apiVersion: v1
kind: PersistentVolume
metadata: {name: %s}
spec:
  capacity: {storage: %s}
  accessModes: [ReadWriteOnce]
  storageClassName: %s
  local: {path: %q}
  nodeAffinity:
    required:
      nodeSelectorTerms:
      - matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [%s]}]
`

// VolumeDir is the folder behind one of the node's PersistentVolumes.
func (n Node) VolumeDir(name string) string { return n.path("volumes", name) }

func (n Node) addVolumes() error {
	manifest := storageClass
	for number := range volumesPerNode {
		volume, err := n.makeVolume(fmt.Sprintf("%s-%d", n.Name(), number), "local", "100Gi")
		if err != nil {
			return err
		}
		manifest += volume
	}
	return n.bed.apply(manifest)
}

// AddVolume gives the node one more PersistentVolume, of any class and size.
func (n Node) AddVolume(name, class, size string) error {
	manifest, err := n.makeVolume(name, class, size)
	if err != nil {
		return err
	}
	return n.bed.apply(manifest)
}

func (n Node) makeVolume(name, class, size string) (manifest string, _ error) {
	return fmt.Sprintf(volume, name, size, class, n.VolumeDir(name), n.Name()), os.Mkdir(n.VolumeDir(name), 0o755)
}

func (b Bed) apply(manifest string) error {
	_, err := b.client(manifest, "kubectl", "apply", "--server-side", "--validate=false", "-f", "-")
	return err
}

// MountSmallDisk mounts a file system of a size on the machine, and returns its folder as the bed reaches it.
func (n Node) MountSmallDisk(dir, size string) (string, error) {
	first, err := n.firstProcess()
	if err != nil {
		return "", err
	}
	_, err = output(n.Command("sh", "-ec", `mkdir "$0"; mount -t tmpfs -o "size=$1" small "$0"`, dir, size))
	return fmt.Sprintf("/proc/%d/root%s", first, dir), err
}

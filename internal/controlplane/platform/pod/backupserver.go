package pod

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/backup"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/platform/pod/objects"
	"github.com/garboard/garboard/internal/member/control"
	"github.com/garboard/garboard/internal/owned"
)

const (
	backupServerStartLimit = 3 * time.Minute
	backupServerPoll       = 250 * time.Millisecond
)

// BackupServer is a pod that serves a claim with backups, for as long as one is written or read.
type BackupServer struct {
	Host
	Claim string
	// Pod also names the Secret with its certificate. With no Image, it runs the one that the claim names.
	Pod, Image string
	Pods       v1alpha1.Pods
	Owners     []metav1.OwnerReference
	// Dial is nil where pods can be reached at their addresses.
	Dial control.Dial
}

// Open starts the pod. It trusts only a new CA, so it needs no key of the plane's.
func (s BackupServer) Open(ctx context.Context) (backup.Store, error) {
	var claim corev1.PersistentVolumeClaim
	if err := s.Live.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: s.Claim}, &claim); err != nil {
		return nil, err
	}
	if claim.Labels[objects.LabelBackups] == "" {
		return nil, fmt.Errorf("the claim %s has no label %s, so it holds no backups", claim.Name, objects.LabelBackups)
	}
	now := time.Now()
	authority, err := pki.NewAuthority(s.Pod, now)
	if err != nil {
		return nil, err
	}
	serving, err := authority.Issue(pki.Identity{Name: s.Pod, Hosts: []string{s.Pod}}, now)
	if err != nil {
		return nil, err
	}
	config := authority.ClientTLS(pki.Client("garboard"))
	config.ServerName = s.Pod
	pod := objects.BackupServerPod(s.Pod, s.Image, s.Pods, &claim)
	pod.OwnerReferences = s.Owners
	secret := &corev1.Secret{
		ObjectMeta: *pod.ObjectMeta.DeepCopy(),
		Data:       map[string][]byte{"ca.crt": authority.Cert, "tls.crt": serving.Cert, "tls.key": serving.Key},
	}
	end := func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		// What is left ends at its deadline, and the next to open the claim removes it.
		_, _ = s.remove(ctx)
	}
	if err := s.start(ctx, secret, pod); err != nil {
		end()
		return nil, fmt.Errorf("cannot start the pod %s on the claim %s: %w", s.Pod, claim.Name, err)
	}
	host := pod.Status.PodIP
	if s.Dial != nil {
		host = pod.Name
	}
	return backup.ServedFolder{
		Client:  control.NewClientThrough(config, s.Dial),
		Address: net.JoinHostPort(host, strconv.Itoa(objects.BackupServerPort)),
		Where:   backup.ClaimScheme + claim.Name,
		End:     end,
	}, nil
}

// remove says whether nothing was left to remove.
func (s BackupServer) remove(ctx context.Context) (gone bool, _ error) {
	gone = true
	for _, object := range []client.Object{&corev1.Pod{}, &corev1.Secret{}} {
		err := s.Live.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: s.Pod}, object)
		if err == nil && object.GetLabels()[objects.LabelBackups] != "" {
			gone, err = false, owned.Delete(ctx, s.Client, object)
		}
		if client.IgnoreNotFound(err) != nil {
			return false, err
		}
	}
	return gone, nil
}

func (s BackupServer) start(ctx context.Context, secret *corev1.Secret, pod *corev1.Pod) error {
	ctx, cancel := context.WithTimeout(ctx, backupServerStartLimit)
	defer cancel()
	if err := wait.PollUntilContextCancel(ctx, backupServerPoll, true, s.remove); err != nil {
		return fmt.Errorf("an earlier one does not end: %w", err)
	}
	for _, object := range []client.Object{secret, pod} {
		if err := s.Client.Create(ctx, object); err != nil {
			return err
		}
	}
	err := wait.PollUntilContextCancel(ctx, backupServerPoll, true, func(ctx context.Context) (bool, error) {
		err := s.Live.Get(ctx, client.ObjectKeyFromObject(pod), pod)
		return IsReady(pod), err
	})
	if err == nil {
		return nil
	}
	run := podObservation{pod: pod, container: objects.BackupServerContainer, now: time.Now()}.run()
	if run.Problem != "" {
		return errors.New(run.Problem)
	}
	if run.LastExit.Reason != "" {
		return errors.New(run.LastExit.Reason)
	}
	return err
}

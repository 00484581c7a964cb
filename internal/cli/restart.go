package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/client"
)

func newRestart() *cobra.Command {
	cmd := &cobra.Command{
		Use: "restart [NAME]", Short: "Restart etcd and the Kubernetes components with no failed request",
	}
	request := func(r *v1alpha1.Requests) *string { return &r.Restart }
	return requestCommand(cmd, request, func(document v1alpha1.ControlPlane) string {
		return fmt.Sprintf("Control plane %s has restarted.\n", document.Name)
	})
}

// requestCommand makes a command put a new token in one of the spec's requests, and wait until that is done.
func requestCommand(
	cmd *cobra.Command, request func(*v1alpha1.Requests) *string, describe func(v1alpha1.ControlPlane) string,
) *cobra.Command {
	waiting := addWaitFlags(cmd)
	return planeCommand(cmd, func(cmd *cobra.Command, plane client.Plane) error {
		if report, err := plane.Status(cmd.Context()); err == nil && report.Plane.Spec.Sleeping {
			return client.SleepingError(plane.Ref())
		}
		token := newToken()
		ask := func(s *v1alpha1.ControlPlaneSpec) { *request(&s.Requests) = token }
		if _, err := plane.Change(cmd.Context(), ask); err != nil {
			return err
		}
		return waiting.finish(cmd, plane, change{describe: describe})
	})
}

func newToken() string { return time.Now().UTC().Format(time.RFC3339Nano) }

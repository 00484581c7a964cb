package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/utils/ptr"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/client"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/plaintext"
)

type rotateKeysFlags struct {
	*waitFlags
	only          []string
	finish, force bool
}

func newRotateKeys() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rotate-keys [NAME]",
		Short: "Replace the CAs, the token key and the encryption key with no failed request",
		Long: `Replace a control plane's keys with no failed request. New credentials then come from the new
keys, and old ones still work.

With --finish, the old keys are retired, and every credential from them stops working. That is
refused while a node, a pod or a Secret depends on them, and the command then lists those.`,
		Example: "  garboard rotate-keys\n  garboard rotate-keys --only ca,service-account\n  garboard rotate-keys " +
			"--finish",
	}
	f := &rotateKeysFlags{waitFlags: addWaitFlags(cmd)}
	// Each part rolls up to twice.
	setDefault(cmd, "timeout", "30m")
	cmd.Flags().StringSliceVar(&f.only, "only", nil, "some of "+pki.Names(pki.AllKeys)+"; the default is all")
	cmd.Flags().BoolVar(&f.finish, "finish", false, "retire the old keys")
	cmd.Flags().BoolVar(&f.force, "force", false,
		"with --finish, go on although nodes, pods or tokens stop working; no Secret becomes unreadable")
	return planeCommand(cmd, f.run)
}

func setDefault(cmd *cobra.Command, name, value string) {
	flag := cmd.Flags().Lookup(name)
	cobra.CheckErr(flag.Value.Set(value))
	flag.DefValue = flag.Value.String()
}

func (f *rotateKeysFlags) run(cmd *cobra.Command, plane client.Plane) error {
	var only []v1alpha1.Key
	for _, name := range f.only {
		if key := v1alpha1.Key(strings.TrimSpace(name)); !slices.Contains(only, key) {
			only = append(only, key)
		}
	}
	report, err := plane.Status(cmd.Context())
	if err = cmp.Or(spec.ValidateKeys(only), err); err != nil {
		return err
	}
	keys, ref := ptr.Deref(report.Plane.Status.Keys, v1alpha1.KeysStatus{}), plane.Ref()
	ownCA := "the cluster's CA is your own; to rotate it, run `" + ref.Command("up") + " --ca-cert FILE --ca-key FILE`"
	switch {
	case f.force && !f.finish:
		return errors.New("--force needs --finish")
	case cmd.Flags().Changed("only") && f.finish:
		return errors.New("--finish retires all the old keys, so it takes no --only")
	case cmd.Flags().Changed("only") && len(only) == 0:
		return errors.New("--only names no key")
	case report.Plane.Spec.Sleeping:
		return client.SleepingError(ref)
	case report.Plane.Spec.Paused:
		return fmt.Errorf("%s is paused; set spec.paused to false first", ref.Name)
	case keys.OwnCA && slices.Contains(only, v1alpha1.KeyCA):
		return errors.New(ownCA)
	case keys.OwnCA && len(only) == 0 && !f.finish:
		warn(cmd, "the key ca is left out, because "+ownCA)
	}
	token := newToken()
	if _, err := plane.Change(cmd.Context(), func(s *v1alpha1.ControlPlaneSpec) { f.ask(s, token, only) }); err != nil {
		return err
	}
	describe := func(document v1alpha1.ControlPlane) string { return f.describe(ref, keys, document.Status.Keys) }
	if err := f.waitFlags.finish(cmd, plane, change{describe: describe}); err != nil || !f.finish || !f.wait {
		return err
	}
	if report, err = plane.Status(cmd.Context()); err == nil && isRotating(report.Plane.Status.Keys) {
		return badAnswer{fmt.Errorf("the old %s kept", keysAre(report.Plane.Status.Keys.Rotating))}
	}
	return err
}

func (f *rotateKeysFlags) ask(s *v1alpha1.ControlPlaneSpec, token string, only []v1alpha1.Key) {
	switch {
	case f.force:
		s.Requests.ForceFinishRotation = token
	case f.finish:
		s.Requests.FinishRotation = token
	default:
		s.Requests.RotateKeys, s.Keys.Rotate = token, only
	}
}

func isRotating(keys *v1alpha1.KeysStatus) bool { return keys != nil && keys.Phase != "" }

func keysAre(keys []v1alpha1.Key) string {
	if len(keys) == 1 {
		return "key " + pki.Names(keys) + " is"
	}
	return "keys " + pki.Names(keys) + " are"
}

func (f *rotateKeysFlags) describe(ref plan.Ref, before v1alpha1.KeysStatus, after *v1alpha1.KeysStatus) string {
	switch {
	case !f.finish:
		return fmt.Sprintf("Control plane %s uses its new keys.\n", ref.Name) + describeKeys(ref, after)
	case isRotating(after):
		return describeKeys(ref, after)
	case before.Phase == "":
		return fmt.Sprintf("Control plane %s has no old keys.\n", ref.Name)
	}
	text := fmt.Sprintf("Control plane %s has retired its old keys %s. Credentials from them no longer work.\n",
		ref.Name, plaintext.Line(pki.Names(before.Rotating)))
	if slices.Contains(before.Rotating, v1alpha1.KeyCA) {
		text += fmt.Sprintf(
			"If a node has two certificates in /etc/kubernetes/pki/ca.crt, it still trusts the old CA.\n"+
				"On such a node, run what `%s --update` prints.\n", ref.Command("join-command"))
	} else if before.OwnCA {
		text += "Your own CA was not rotated, so every kubeconfig still works.\n"
	}
	return text
}

// describeKeys says how a rotation stands, and what to do next. It is empty if there is none.
func describeKeys(ref plan.Ref, keys *v1alpha1.KeysStatus) string {
	if !isRotating(keys) {
		return ""
	}
	if keys.Phase != v1alpha1.RotationAwaitingFinish {
		return "Key rotation: " + plaintext.Line(string(keys.Phase)) + "\n"
	}
	lines := []string{fmt.Sprintf("Key rotation: the old %s still trusted, until you run `%s --finish`",
		keysAre(keys.Rotating), ref.Command("rotate-keys"))}
	if slices.Contains(keys.Rotating, v1alpha1.KeyCA) {
		lines = append(lines,
			fmt.Sprintf("  Before that, replace every kubeconfig with one from `%s`", ref.Command("kubeconfig")))
	}
	for _, group := range keys.Dependents {
		lines = append(lines, fmt.Sprintf("  These %ss would stop working, since %s:", group.Kind, group.Problem))
		for _, name := range group.Names {
			lines = append(lines, "    - "+name)
		}
		if more := int(group.Count) - len(group.Names); more > 0 {
			lines = append(lines, fmt.Sprintf("    - and %d more", more))
		}
		lines = append(lines, "    Remedy: "+group.Remedy)
	}
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(plaintext.Printable(line) + "\n")
	}
	return text.String()
}

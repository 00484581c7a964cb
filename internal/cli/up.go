package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/client"
	"github.com/garboard/garboard/internal/controlplane/client/local"
	"github.com/garboard/garboard/internal/controlplane/kubeversion"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/publish"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/limited"
	"github.com/garboard/garboard/internal/plaintext"
)

// A spec with all its files is far smaller; this stops a mistaken /dev/zero or disk image.
const specSizeLimit = 4 << 20

type upFlags struct {
	policy                          *policyFlag
	tunnel                          tunnelFlag
	version, file, listen, registry string
	foreground, untested            bool
	caCert, caKey                   string
	identities                      *identityFlag
	*waitFlags
	place *placeFlags
}

func newUp() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "up [NAME]",
		Short: "Start a control plane, and create it if it is new",
		Long: `Start a control plane on this machine, or with --hosted in a cluster, and create it if it is new.

A plane that exists keeps its stored spec, apart from what the flags change, and wakes if it
sleeps. With -f, the file replaces the stored spec, and the difference is rolled out.`,
		Example:    "  garboard up\n  garboard up staging --availability ha\n  garboard up -f plane.yaml",
		SuggestFor: []string{"start", "create"},
		GroupID:    groupRun, Args: cobra.MaximumNArgs(1),
	}
	f := addUpFlags(cmd)
	cmd.Flags().StringVar(&f.version, "version", "",
		"Kubernetes version; a new plane gets the newest that can be had, up to "+kubeversion.Default)
	cmd.Flags().BoolVar(&f.foreground, "foreground", false, "supervise in this process; Ctrl-C then stops the plane")
	cmd.Flags().StringVar(&f.caCert, "ca-cert", "",
		"your own CA's certificate in PEM; a plane with another CA rotates to it")
	cmd.Flags().StringVar(&f.caKey, "ca-key", "", "its key")
	f.identities = addIdentityFlag(cmd)
	cmd.RunE, cmd.ValidArgsFunction = f.run, f.place.complete
	return cmd
}

// addUpFlags adds those that say what a new plane is to be.
func addUpFlags(cmd *cobra.Command) *upFlags {
	f := &upFlags{
		policy: addPolicyFlag(cmd), tunnel: addTunnelFlag(cmd), waitFlags: addWaitFlags(cmd), place: addPlaceFlags(cmd),
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.file, "filename", "f", "", "a ControlPlane in YAML or JSON; - is standard input")
	flags.StringVar(&f.listen, "listen", "",
		"the endpoint's IP, IP:PORT or :PORT; a new plane gets a free port on 127.0.0.1")
	flags.StringVar(&f.registry, "image-registry", "",
		"a mirror of registry.k8s.io, for a hosted plane's pods and for add-ons")
	f.place.addBinariesFlag(cmd)
	addUntestedFlag(cmd, &f.untested)
	return f
}

// choose returns the name of the plane that is meant, and what the flags say of its spec.
func (f *upFlags) choose(cmd *cobra.Command, args []string) (name string, _ client.Edit, _ error) {
	if f.place.hosted && (f.listen != "" || f.place.binaries != "" || f.foreground) {
		return "", nil, errors.New("--listen, --binaries and --foreground are for local planes; " +
			"a hosted one is exposed by spec.endpoint.exposure")
	}
	var document v1alpha1.ControlPlane
	if f.file != "" {
		var err error
		if document, err = readSpec(cmd, f.file); err != nil {
			return "", nil, fmt.Errorf("cannot use %s: %w", f.file, err)
		}
	}
	if given := &f.place.cluster.overrides.Context.Namespace; *given == "" {
		*given = document.Namespace
	}
	return planeName(args, document.Name), func(s *v1alpha1.ControlPlaneSpec) {
		s.Sleeping = false
		if f.file != "" {
			*s = *document.Spec.DeepCopy()
		}
		f.policy.edit(s)
		f.tunnel.edit(s)
		s.Version = cmp.Or(spec.NormalVersion(f.version), s.Version)
		s.AllowUntestedVersion = s.AllowUntestedVersion || f.untested
		s.ImageRegistry = cmp.Or(f.registry, s.ImageRegistry)
		s.Endpoint.Listen = cmp.Or(f.listen, s.Endpoint.Listen)
	}, nil
}

func (f *upFlags) run(cmd *cobra.Command, args []string) error {
	name, edit, err := f.choose(cmd, args)
	if err != nil {
		return err
	}
	plane, err := f.place.plane(cmd, name)
	if err != nil {
		return err
	}
	if edit, err = f.withOwnCA(cmd, plane, edit); err != nil {
		return err
	}
	var given v1alpha1.ControlPlaneSpec
	edit(&given)
	if onThisMachine, isLocal := plane.(*local.Plane); isLocal {
		// A local plane's data is only a folder, whose lack is no error.
		switch exists, _ := plane.HasData(cmd.Context()); {
		case given.Keys.CASecret != "":
			return errors.New("spec.keys.caSecret is for hosted planes; give a local one --ca-cert and --ca-key")
		case given.RestoreFrom != nil && !exists && (f.foreground || f.caCert != ""):
			return errors.New("restore the plane first, with neither --foreground nor --ca-cert")
		case given.RestoreFrom != nil && !exists:
			return (&restoreFlags{upFlags: f, from: *given.RestoreFrom}).restorePlane(cmd, plane, edit, true)
		case f.foreground:
			return f.runInForeground(cmd, onThisMachine, edit)
		}
	}
	generation, err := plane.Up(cmd.Context(), edit)
	if err != nil {
		return err
	}
	return f.finish(cmd, plane, change{edit: edit, generation: generation, describe: welcome(plane)})
}

// withOwnCA adds what --ca-cert and --ca-key ask for to an edit.
func (f *upFlags) withOwnCA(cmd *cobra.Command, plane client.Plane, edit client.Edit) (client.Edit, error) {
	if (f.caCert == "") != (f.caKey == "") {
		return nil, errors.New("give both --ca-cert and --ca-key")
	}
	if f.caCert == "" {
		return edit, nil
	}
	certificates, noCertificate := limited.ReadFile(f.caCert, keyFileLimit)
	key, noKey := limited.ReadFile(f.caKey, keyFileLimit)
	own, unusable := pki.ParseOwnCA(certificates, key, time.Now())
	if err := cmp.Or(noCertificate, noKey, unusable); err != nil {
		return nil, fmt.Errorf("cannot use %s and %s: %w", f.caCert, f.caKey, err)
	}
	use, err := plane.UseOwnCA(cmd.Context(), own)
	return func(s *v1alpha1.ControlPlaneSpec) {
		edit(s)
		use(s)
	}, err
}

func (f *upFlags) runInForeground(cmd *cobra.Command, plane *local.Plane, edit client.Edit) error {
	return plane.RunInForeground(cmd.Context(), edit, func(generation int64) {
		go func() {
			// The supervisor goes on whatever the outcome, as a detached one does.
			err := f.finish(cmd, plane, change{edit: edit, generation: generation, describe: welcome(plane)})
			if err != nil && cmd.Context().Err() == nil {
				printError(cmd.ErrOrStderr(), err)
			}
		}()
	})
}

func readSpec(cmd *cobra.Command, path string) (v1alpha1.ControlPlane, error) {
	source := cmd.InOrStdin()
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return v1alpha1.ControlPlane{}, errors.Unwrap(err)
		}
		defer file.Close()
		source = file
	}
	content, err := io.ReadAll(io.LimitReader(source, specSizeLimit+1))
	if err == nil && len(content) > specSizeLimit {
		err = fmt.Errorf("it is over %d MiB", specSizeLimit>>20)
	}
	if err != nil {
		return v1alpha1.ControlPlane{}, err
	}
	return spec.Parse(content)
}

// welcome says how to use a plane that is up, and what to try next.
func welcome(plane client.Plane) func(v1alpha1.ControlPlane) string {
	ref := plane.Ref()
	command := func(verb string) string { return ownCommand() + strings.TrimPrefix(ref.Command(verb), "garboard") }
	access, kubeconfigFlag := "export KUBECONFIG="+plaintext.Command(plane.KubeconfigPath()), ""
	if plane.KubeconfigPath() == "" {
		// KUBECONFIG stays with the cluster that hosts the plane, which the next --hosted command needs.
		file := ref.Name + ".kubeconfig"
		access, kubeconfigFlag = fmt.Sprintf("(umask 077; %s > %s)", command("kubeconfig"), file), " --kubeconfig "+file
	}
	return func(document v1alpha1.ControlPlane) string {
		if document.Spec.Sleeping {
			return describePlane(document)
		}
		if keys := document.Status.Keys; keys != nil && keys.Phase != "" {
			return describePlane(document) + describeKeys(ref, keys)
		}
		resize := command("set") + " --availability ha"
		if document.Spec.AvailabilityPolicy == v1alpha1.HighlyAvailable {
			resize = command("set") + " --availability single"
		}
		joining := "`" + command("join-command") + "` prints how to join one."
		if publish.OnLoopback(document.Status.Endpoint) {
			joining = "Nodes can join only a plane that was created with --listen."
		}
		return fmt.Sprintf(`Control plane %s is up at %s (%s, Kubernetes %s).

Point kubectl at it:

  %s
  kubectl%s get namespaces

Resize it under load, and count the requests that fail:

  %s drill%[6]s -- %[8]s

Pods run only on nodes that join. %[9]s
To stop the plane and keep its data, run %[10]s.
`, document.Name, document.Status.Endpoint, document.Spec.AvailabilityPolicy, releases(document), access,
			kubeconfigFlag, ownCommand(), resize, joining, "`"+command("down")+"`")
	}
}

// ownCommand is how the user can run this program again.
func ownCommand() string {
	if isPlugin() {
		return pluginCommand
	}
	// The go command runs what it has built from its cache or from a temporary folder, both named go-build.
	if strings.Contains(os.Args[0], "/go-build") {
		return "go run ./cmd/garboard"
	}
	return plaintext.Command(os.Args[0])
}

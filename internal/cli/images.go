package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/garboard/garboard/internal/buildinfo"
	"github.com/garboard/garboard/internal/controlplane/component"
	"github.com/garboard/garboard/internal/controlplane/spec"
)

func newImages() *cobra.Command {
	cmd := &cobra.Command{
		Use: "images", Short: "List the images that an air-gapped site must mirror", GroupID: groupMaintain,
		Args: cobra.NoArgs,
	}
	plane, output := spec.Defaults, addOutputFlag(cmd)
	cmd.Flags().StringVar(&plane.Version, "version", plane.Version, "Kubernetes version")
	cmd.Flags().StringVar(&plane.ImageRegistry, "registry", "", "print the names under this spec.imageRegistry")
	addUntestedFlag(cmd, &plane.AllowUntestedVersion)
	own := cmd.Flags().String("image", buildinfo.Image(), "Garboard's image")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		plane.Version = spec.NormalVersion(plane.Version)
		if err := spec.Validate(plane); err != nil {
			return err
		}
		images := []string{*own}
		for _, program := range component.Programs {
			images = append(images, component.Image(plane, program))
		}
		if *output == outputJSON {
			return printJSON(cmd.OutOrStdout(), map[string][]string{"images": images})
		}
		fmt.Fprintln(cmd.OutOrStdout(), strings.Join(images, "\n"))
		return nil
	}
	return cmd
}

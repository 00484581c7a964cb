package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/garboard/garboard/internal/controlplane/client"
)

func newDelete() *cobra.Command {
	cmd := &cobra.Command{Use: "delete [NAME]", Short: "Stop a control plane and delete its data"}
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask")
	return planeCommand(cmd, func(cmd *cobra.Command, plane client.Plane) error {
		if !*yes {
			consequence := fmt.Sprintf("This deletes all the data and keys of %s, in %s, and keeps its backups",
				plane.Ref().Name, plane.Where())
			if err := confirm(cmd, consequence); err != nil {
				return err
			}
		}
		if err := plane.Delete(cmd.Context()); err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "Control plane %s is deleted.\n", plane.Ref().Name)
		return nil
	})
}

// confirm asks for consent on a terminal. Elsewhere only --yes can give it.
func confirm(cmd *cobra.Command, consequence string) error {
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return errors.New(strings.ToLower(consequence[:1]) + consequence[1:] + "; add --yes to agree")
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "%s. Continue? [y/N] ", consequence)
	answers := make(chan string, 1)
	go func() {
		// An answer that cannot be read is no consent.
		answer, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-cmd.Context().Done():
		fmt.Fprintln(cmd.ErrOrStderr())
	}
	return badAnswer{errors.New("nothing was changed")}
}

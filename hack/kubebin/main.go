// Command kubebin prints the folder of the Kubernetes binaries of a version, or of the default, and
// fetches them as garboard up would.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/garboard/garboard/internal/controlplane/kubeversion"
	"github.com/garboard/garboard/internal/kubebin"
)

func main() {
	set, err := kubebin.Find(context.Background(), kubebin.Options{
		Version: append(os.Args, kubeversion.Default)[1], Progress: os.Stderr,
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(filepath.Dir(set.APIServer))
}

// Command image packs garboard binaries into a container image.
package main

import (
	"flag"
	"log"
	"strings"

	"github.com/garboard/garboard/hack/imagefile"
)

func main() {
	layout := flag.Bool("layout", false, "write an OCI layout with several architectures, and not an archive with one")
	flag.Parse()
	if flag.NArg() < 3 || !*layout && flag.NArg() > 3 {
		log.Fatal("usage: image [-layout] NAME:TAG OUTPUT ARCHITECTURE=BINARY...")
	}
	var images []imagefile.Image
	for _, pair := range flag.Args()[2:] {
		architecture, binary, _ := strings.Cut(pair, "=")
		images = append(images, imagefile.Garboard(flag.Arg(0), architecture, binary))
	}
	write := images[0].Write
	if *layout {
		write = func(dir string) error { return imagefile.WriteLayout(dir, images) }
	}
	if err := write(flag.Arg(1)); err != nil {
		log.Fatal(err)
	}
}

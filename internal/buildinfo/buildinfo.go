// Package buildinfo says which release of Garboard this is.
package buildinfo

import "cmp"

// The linker sets release in the builds that make produces, and image in a release.
var release, image string

// Release is empty in a build that the go command has made by itself.
func Release() string { return release }

// Image is Garboard's own. Outside a release it is the name that make image gives. No registry has that,
// so nothing is pulled from a stranger.
func Image() string { return cmp.Or(image, "localhost/garboard:"+cmp.Or(release, "dev")) }

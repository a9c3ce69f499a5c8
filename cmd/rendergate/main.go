// Command rendergate renders Helm and Kustomize with live lookup, commits the
// manifests, and fails when a fresh render differs.
package main

import (
	"os"

	"github.com/rendergate/rendergate/internal/cli"
)

// version is set by the linker where Go cannot record one, as in an image's build.
var version string

func main() { os.Exit(cli.Main(version)) }

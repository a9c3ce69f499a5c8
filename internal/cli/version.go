package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
)

// versions reads the build information, which is right however the binary was built.
func versions(own string) string {
	modules := map[string]string{}
	if info, isKnown := debug.ReadBuildInfo(); isKnown {
		own = cmp.Or(own, info.Main.Version)
		for _, module := range info.Deps {
			modules[module.Path] = cmp.Or(module.Replace, module).Version
		}
	}
	const unknown = "(unknown)"
	return fmt.Sprintf("rendergate %s\nHelm %s\nHelm %s (with helm: 4)\nKustomize API %s\n%s %s/%s\n",
		cmp.Or(own, unknown), cmp.Or(modules["helm.sh/helm/v3"], unknown), cmp.Or(modules["helm.sh/helm/v4"], unknown),
		cmp.Or(modules["sigs.k8s.io/kustomize/api"], unknown),
		runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

package gate

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/rendering"
)

func (x *explainer) compareSource() {
	read := x.loaded.Source.Withholding(x.lock.SecretFiles())
	for name, digest := range read.Files {
		if x.lock.Source.Files[name] != digest {
			x.sources = append(x.sources, name)
		}
	}
	for name := range maps.Keys(x.lock.Source.Files) {
		if x.loaded.Source.Files[name] == "" {
			x.sources = append(x.sources, name)
		}
	}
	slices.Sort(x.sources)
	for _, option := range x.loaded.ChangedOptions() {
		x.general = append(x.general, Cause{Kind: causeCarried, Subject: option, Message: option + " is not what the promotion had"})
	}
	for _, link := range slices.Sorted(maps.Keys(x.loaded.Source.Links)) {
		if target := x.loaded.Source.Links[link]; target != x.lock.Source.Links[link] {
			x.general = append(x.general, Cause{Kind: causeSource, Subject: link, Message: link + " now leads to " + target})
		}
	}
	for _, remote := range x.loaded.Source.Remotes {
		for _, was := range x.lock.Source.Remotes {
			if was.URL == remote.URL && was.Revision != remote.Revision {
				x.general = append(x.general, Cause{Kind: causeSource, Subject: remote.URL, Message: "the remote base " + remote.URL + " changed"})
			}
		}
	}
	for _, chart := range read.Charts {
		// A file's digest leaves out its line ends, and the chart's does not.
		if slices.Contains(x.loaded.Source.ChartFolders, chart.Dir) && len(x.sources) == 0 && slices.ContainsFunc(x.lock.Charts, func(was inputs.Chart) bool {
			return was.Release == chart.Release && was.Digest != chart.Digest && slices.Equal(was.Pulled, chart.Pulled)
		}) {
			x.general = append(x.general, Cause{Kind: causeSource, Subject: chart.Dir, Message: "line ends changed in " + chart.Dir})
		}
	}
	for _, pulled := range x.loaded.Republished() {
		name := pulled.Name + " " + pulled.Version
		x.general = append(x.general, Cause{Kind: causeRepublished, Subject: name, Message: fmt.Sprintf("chart %s was republished in %s with other content", name, pulled.Repo)})
	}
}

const mostSources = 5

// secretFileCauses are for a difference that nothing else explains, since the lock has no digest to tell by.
func (x *explainer) secretFileCauses() []Cause {
	var causes []Cause
	for _, name := range x.lock.SecretFiles() {
		causes = append(causes, Cause{Kind: causeSource, Subject: name, Message: name + ", which git ignores, may have changed"})
	}
	return causes
}

// sourceCauses leaves out other templates when the object's own has changed.
func (x *explainer) sourceCauses(origin rendering.Origin) []Cause {
	names := x.sources
	_, inChart, _ := strings.Cut(origin.Template, "/")
	for _, chart := range x.loaded.Source.Charts {
		if own := path.Join(chart.Dir, inChart); chart.Release == origin.Release && slices.Contains(names, own) {
			names = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
				return name != own && strings.HasPrefix(name, chart.Dir+"/") && strings.Contains(name, "/templates/") && !strings.HasPrefix(path.Base(name), "_")
			})
		}
	}
	var causes []Cause
	for _, name := range names[:min(len(names), mostSources)] {
		how := "changed in the source"
		if x.lock.Source.Files[name] == "" {
			how = "is new in the stage's source"
		} else if x.loaded.Source.Files[name] == "" {
			how = "is no longer in the stage's source"
		}
		causes = append(causes, Cause{Kind: causeSource, Subject: name, Message: name + " " + how})
	}
	if more := len(names) - mostSources; more > 0 {
		causes = append(causes, Cause{Kind: causeSource, Message: fmt.Sprintf("%d more source files changed", more)})
	}
	return causes
}

func (x *explainer) compareRenderer() {
	was, now := x.lock.Renderer, x.loaded.Renderer()
	var parts []string
	for _, part := range [][3]string{{"Helm", was.Helm, now.Helm}, {"Kustomize", was.Kustomize, now.Kustomize}, {"rendergate", was.Rendergate, now.Rendergate}} {
		if part[1] != part[2] {
			parts = append(parts, fmt.Sprintf("%s %s -> %s", part[0], part[1], part[2]))
		}
	}
	if parts != nil {
		x.general = append(x.general, Cause{Kind: causeRenderer, Message: "the renderer changed (" + strings.Join(parts, ", ") + ")"})
	}
}

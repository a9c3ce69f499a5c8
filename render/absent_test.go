package render

import (
	"errors"
	"testing"

	"github.com/rendergate/rendergate/internal/chartstore"
	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/rendering"
	"github.com/rendergate/rendergate/test/check"
)

func TestAnAbsentFileStopsOnlyAChartThatCouldReadIt(t *testing.T) {
	absent := chartstore.AbsentFile{Name: "charts/sub/art/logo.png", Why: errors.New("absent")}
	const inline = `{{ tpl .Values.text . }}`
	for text, isRefused := range map[string]bool{
		`{{ .Values.extraFiles }}`:             false,
		`{{ .Files.Get "art/notes.txt" }}`:     false,
		`{{ .Files.Glob "conf/*" }}`:           false,
		`{{ $.Files.Get "art/logo.png" }}`:     true,
		`{{ .Files.Glob "art/{logo,b}.*" }}`:   true,
		`{{ .Files.Glob "**.png" }}`:           true,
		`{{ .Files.Get (print "a" "b") }}`:     true,
		`{{ range .Files }}{{ . }}{{ end }}`:   true,
		`{{ (index . "Files").Get "a.conf" }}`: true,
	} {
		for _, template := range []string{text, inline} {
			loaded := &chartstore.Chart{Helm: chartOfTemplates(map[string]string{"a.yaml": template}), Absent: []chartstore.AbsentFile{absent}}
			release, err := New(nil).Prepare(t.Context(), loaded, rendering.Release{Values: map[string]any{"text": text}})
			if err == nil {
				seen := check.Value(release.capabilities(cluster.Capabilities{}))(t)
				_, _, err = release.execute(t.Context(), tapeEnvironment{}, "r", seen, false)
			}
			if isRefused {
				check.Equal(t, text+" is refused in "+template, errors.Is(err, absent.Why), true)
			} else {
				check.NoError(t, err)
			}
		}
	}
}

package render

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/version"
)

func TestBoundedFunctionsGiveWhatHelmsDo(t *testing.T) {
	var calls strings.Builder
	for a := -4; a <= 4; a++ {
		fmt.Fprintf(&calls, "{{ until %d | toJson }} {{ seq %[1]d }} {{ repeat %d \"ab\" }} {{ seq }}", a, a*a)
		for b := -4; b <= 4; b++ {
			for c := -3; c <= 3; c++ {
				fmt.Fprintf(&calls, "{{ untilStep %d %d %d | toJson }} {{ seq %[1]d %[2]d }} {{ seq %[1]d %[3]d %[2]d }}", a, b, c)
			}
		}
	}
	both := enginesFor(t, version.Helm3, chartOfTemplates(map[string]string{"a.yaml": "text: '" + calls.String() + "'"}), nil)
	want, wantErr := both.plain()
	got, err := both.spliced(generated.NewReplay(nil, true))
	if wantErr != nil || err != nil || len(want) == 0 || !maps.Equal(got, want) {
		t.Errorf("Helm gives %q, %v, and we give %q, %v", want, wantErr, got, err)
	}
}

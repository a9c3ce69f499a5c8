package rendering

import (
	"fmt"
	"testing"

	"github.com/rendergate/rendergate/internal/source"
	"github.com/rendergate/rendergate/test/check"
)

func TestAChartSeesHelmsDefaultWhereNobodyDeclaredANamespace(t *testing.T) {
	for declared, want := range map[string]string{"": "default", "shop": "shop"} {
		check.Equal(t, "namespace", Release{Namespace: declared}.EffectiveNamespace(), want)
	}
}

func TestTheRefusalOfLargeOutputNamesTheRealLimit(t *testing.T) {
	check.Error(t, ErrTooLarge, fmt.Sprintf("limit of %d MiB", source.MaxOutput>>20))
}

package ledger

import (
	"slices"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/internal/secrets"
)

func TestDisplacedFindsWhatAValueTakesThePlaceOf(t *testing.T) {
	for _, test := range []struct {
		name, old, now string
		want           []string
	}{
		{"the whole field", "oldvalue", "NEWVALUE", []string{"oldvalue"}},
		{"the same place", "host=a;pw=NEWVALUE", "host=b;pw=NEWVALUE", nil},
		{"another label", "a=oldvalue", "a=oldvalue\nb=NEWVALUE", nil},
		{"one more in a list", "- oldvalue", "- NEWVALUE\n- oldvalue", nil},
		{"an empty place", "pw=\n", "pw=NEWVALUE\n", nil},
		{"its section", "[a]\npw=oldvalue\n[b]\npw=whatever", "[b]\npw=oldvalue\n[a]\npw=NEWVALUE", []string{"oldvalue"}},
		{"its XML element", "<u>\n <name>a</name>\n <pw>oldvalue</pw>\n</u>", "<u>\n <name>b</name>\n <pw>oldvalue</pw>\n</u>\n<u>\n <name>a</name>\n <pw>NEWVALUE</pw>\n</u>", []string{"oldvalue"}},
	} {
		move := secrets.Move{Value: test.now, Probed: strings.ReplaceAll(test.now, "NEWVALUE", "12345678")}
		if got := displaced(test.old, move); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

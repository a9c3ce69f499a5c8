package fault

import (
	"context"
	"errors"
	"fmt"
	"io"
	"testing"
)

func TestTheKindNearestToTheCauseWins(t *testing.T) {
	for name, test := range map[string]struct {
		err  error
		want Kind
	}{
		"unmarked":             {io.EOF, ""},
		"marked":               {Mark(Source, io.EOF), Source},
		"wrapped":              {fmt.Errorf("reading: %w", Errorf(Refused, "no")), Refused},
		"marked twice":         {Errorf(Source, "chart: %w", Mark(Temporary, io.EOF)), Temporary},
		"out of time":          {Mark(Source, context.DeadlineExceeded), Temporary},
		"reworded":             {Reword(Mark(Options, io.EOF), "other words"), Options},
		"reworded then marked": {Mark(Source, Reword(io.EOF, "other words")), Source},
	} {
		if got := KindOf(test.err); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestAMarkChangesNothingElse(t *testing.T) {
	if err := Mark(Source, io.EOF); !errors.Is(err, io.EOF) || err.Error() != io.EOF.Error() {
		t.Errorf("got %v", err)
	}
	if err := Mark(Source, nil); err != nil {
		t.Errorf("got %v", err)
	}
}

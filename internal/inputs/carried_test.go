package inputs

import (
	"testing"

	"github.com/rendergate/rendergate/test/check"
)

func TestEachKeyOfASetIsCarriedOnItsOwn(t *testing.T) {
	for written, want := range map[string][]Set{
		"a=1":             {{Key: "a", Value: "1"}},
		"a=":              {{Key: "a"}},
		"web:a=x:y=z":     {{Release: "web", Key: "a", Value: "x:y=z"}},
		`a\:b=1`:          {{Key: `a\:b`, Value: "1"}},
		`a=x\,y`:          {{Key: "a", Value: `x\,y`}},
		"web:a={1,2},b=3": {{Release: "web", Key: "a", Value: "{1,2}"}, {Release: "web", Key: "b", Value: "3", After: "a"}},
		"a=1,a=2":         {{Key: "a", Value: "2", After: "a"}},
	} {
		check.Equal(t, written, check.Value(ParseCarried(nil, nil, []string{written}, nil))(t).Sets, want)
	}
}

func TestNoMessageShowsAValueOrWhatCouldBeItsTail(t *testing.T) {
	for _, written := range []string{"hunter2", "=hunter2", "password=a,hunter2"} {
		_, err := ParseCarried(nil, nil, nil, []string{written})
		check.ErrorHiding(t, err, "hunter2", "--set-string", "KEY=VALUE")
	}
	carried := check.Value(ParseCarried(nil, nil, nil, []string{"web:password=head,tail=="}))(t)
	check.Equal(t, "names", LeftOut(carried, Carried{}), []string{"--set-string web:password", "a later part of --set-string web:password"})
}

func TestHowTwoPromotionsCompare(t *testing.T) {
	parse := func(versions, images, sets, stringSets []string) Carried {
		return check.Value(ParseCarried(versions, images, sets, stringSets))(t)
	}
	version, image, set := []string{"web:1.0.0"}, []string{"web=:1"}, []string{"web:a=1"}
	earlier := parse(version, image, set, nil)
	for name, c := range map[string]struct {
		later            Carried
		changed, leftOut []string
	}{
		"the same":                {earlier, nil, nil},
		"the release is left out": {parse([]string{"1.0.0"}, image, []string{"a=1"}, nil), nil, nil},
		"nothing":                 {Carried{}, nil, []string{"--chart-version web:1.0.0", "--image web=:1", "--set web:a"}},
		"other values": {
			parse([]string{"web:2.0.0"}, []string{"web=:2"}, []string{"web:a=2"}, nil), []string{"--chart-version web:2.0.0", "--image web=:2", "--set web:a"}, nil,
		},
		"a string now":    {parse(version, image, nil, set), []string{"--set-string web:a"}, nil},
		"another release": {parse(version, image, []string{"db:a=1"}, nil), []string{"--set db:a"}, []string{"--set web:a"}},
	} {
		t.Run(name, func(t *testing.T) {
			check.Equal(t, "changed", Changed(earlier, c.later), c.changed)
			check.Equal(t, "left out", LeftOut(earlier, c.later), c.leftOut)
			check.Equal(t, "equal", Equal(earlier, c.later), c.changed == nil && c.leftOut == nil)

			kept := Over(earlier, c.later)
			check.Equal(t, "changed when the rest is kept", Changed(earlier, kept), c.changed)
			check.Equal(t, "left out when the rest is kept", LeftOut(earlier, kept), nil)
		})
	}
}

package diff

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestTextDiff(t *testing.T) {
	for _, c := range []struct {
		name     string
		old, new any
		want     string
	}{
		{"short", "a", "b\n", ""},
		{"not text", "a\nb\n", int64(1), ""},
		{"equal", "a\nb\n", "a\nb\n", ""},
		{"added", nil, "a\nb\n", "@@ -0,0 +1,2 @@\n+a\n+b"},
		{"context", "1\n2\n3\n4\n5\n6\n7\n", "1\n2\n3\nx\n5\n6\n7\n", "@@ -2,5 +2,5 @@\n 2\n 3\n-4\n+x\n 5\n 6"},
		{"last newline", "a\nb\n", "a\nb", "@@ -1,2 +1,2 @@\n a\n-b\n+b\n\\ no newline at the end"},
	} {
		if got, isLong := TextDiff(c.old, c.new); got != c.want || isLong != (c.want != "") {
			t.Errorf("%s: got %v %q, want %q", c.name, isLong, got, c.want)
		}
	}
}

func TestALongLineIsCutAroundItsDifference(t *testing.T) {
	pad := strings.Repeat("é", 50000)
	got, _ := TextDiff(pad+"old"+pad, pad+"new"+pad)
	if len(got) > 500 || !utf8.ValidString(got) || !strings.Contains(got, "éoldé") || !strings.Contains(got, "énewé") {
		t.Errorf("got %q", got)
	}
}

func TestALargeDiffIsBounded(t *testing.T) {
	var old, new strings.Builder
	for i := range 100000 {
		fmt.Fprintln(&old, "old", i)
		fmt.Fprintln(&new, "new", i)
	}
	got, _ := TextDiff(old.String(), new.String())
	if lines := strings.Split(got, "\n"); len(lines) != maxDiffLines+1 || lines[maxDiffLines] != "... 199801 more lines" {
		t.Errorf("got %d lines, ending %q", len(lines), lines[len(lines)-1])
	}
}

func TestApplyingTheDiffGivesTheNewText(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		var old, new []string
		for range 10 + r.IntN(60) {
			line := fmt.Sprintln(r.IntN(5))
			if r.IntN(8) > 0 {
				old = append(old, line)
			}
			if r.IntN(8) > 0 {
				new = append(new, line)
			}
		}
		unified, _ := TextDiff(strings.Join(old, ""), strings.Join(new, ""))
		var got []string
		at := 0
		for line := range strings.SplitSeq(unified, "\n") {
			var start int
			if n, _ := fmt.Sscanf(line, "@@ -%d,", &start); n == 1 {
				got, at = append(got, old[at:start-1]...), start-1
			} else if line != "" {
				if line[0] != '-' {
					got = append(got, line[1:]+"\n")
				}
				if line[0] != '+' {
					at++
				}
			}
		}
		if got = append(got, old[at:]...); !slices.Equal(got, new) {
			t.Fatalf("%q to %q:\n%s", old, new, unified)
		}
	}
}

package lock

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/test/check"
)

func sample(t *testing.T) string {
	t.Helper()
	return sampleOf(t, Format)
}

func sampleOf(t *testing.T, format int) string {
	t.Helper()
	data, err := os.ReadFile(fmt.Sprintf("testdata/format-%d.lock", format))
	check.NoError(t, err)
	return string(data)
}

func parsed(t *testing.T, text string) *Lock {
	t.Helper()
	l, err := Parse("out/"+FileName, []byte(text))
	check.NoError(t, err)
	return l
}

// noteFields records, for each field below value, whether it is set anywhere.
func noteFields(value reflect.Value, isSet map[string]bool) {
	switch value = reflect.Indirect(value); value.Kind() { //nolint:exhaustive // Nothing else has fields.
	case reflect.Slice:
		for i := range value.Len() {
			noteFields(value.Index(i), isSet)
		}
	case reflect.Struct:
		for i := range value.NumField() {
			if field := value.Type().Field(i); field.Tag.Get("yaml") != "-" {
				name := value.Type().String() + "." + field.Name
				isSet[name] = isSet[name] || !value.Field(i).IsZero()
				noteFields(value.Field(i), isSet)
			}
		}
	}
}

func TestTheSampleOpensAndHasEveryField(t *testing.T) {
	l, isSet := parsed(t, sample(t)), map[string]bool{}
	noteFields(reflect.ValueOf(l), isSet)
	for name, set := range isSet {
		if !set {
			t.Errorf("the sample lacks %s", name)
		}
	}
	text, err := l.Marshal()
	check.NoError(t, err)
	again := parsed(t, string(text))
	if again.Checksum = l.Checksum; l.Edited || !reflect.DeepEqual(again, l) {
		t.Errorf("the sample reads as\n%+v\nand once written again as\n%+v", l, again)
	}
}

func TestEveryEarlierFormatOpens(t *testing.T) {
	for format := 1; format < Format; format++ {
		if l := parsed(t, sampleOf(t, format)); l.Edited || l.Format != format || len(l.Generated) != 2 || l.HasPlaces() != (format > 1) {
			t.Errorf("format %d reads as %+v", format, l)
		}
	}
}

func TestAnEditedLockOpensButProvesNothing(t *testing.T) {
	text := sample(t)
	for name, edited := range map[string]string{
		"a value":                 strings.Replace(text, "objects: 2", "objects: 3", 1),
		"text after the checksum": text + "# Mine.\n",
	} {
		if !parsed(t, edited).Edited {
			t.Errorf("%s went unnoticed", name)
		}
	}
	if parsed(t, strings.ReplaceAll(text, "\n", "\r\n")).Edited {
		t.Error("converted line ends count as an edit")
	}
}

func TestADamagedLockIsRefused(t *testing.T) {
	text := sample(t)
	for name, c := range map[string]struct{ text, want string }{
		"empty":              {"", "restore it"},
		"cut short":          {strings.Split(text, "generated:")[0], "cut short"},
		"an unknown field":   {text + "novelty: 1\n", "novelty"},
		"a merge conflict":   {strings.Replace(text, "objects: 2\n", "<<<<<<< ours\nobjects: 2\n=======\nobjects: 3\n>>>>>>> theirs\n", 1), "git checkout --ours"},
		"half of a conflict": {strings.Replace(text, "objects: 2\n", "<<<<<<< ours\nobjects: 2\n=======\n", 1), "restore it"},
		"a lost value":       {strings.Replace(text, `      value: "007"`+"\n", "", 1), "incomplete"},
		"a newer format":     {strings.Replace(text, "format: 2", "format: 3\nnovelty: 1", 1), "upgrade rendergate"},
	} {
		if _, err := Parse("out/"+FileName, []byte(c.text)); err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), "out/"+FileName) {
			t.Errorf("%s: got %v, want an error with the file and %q", name, err, c.want)
		}
	}
}

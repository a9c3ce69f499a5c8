package report

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/step"
)

func shard(t *testing.T, index, of int, stages ...step.StageResult) string {
	r := resultOf("verify", 2, stages...)
	r.Shard = &step.Shard{Index: index, Count: of, Of: "digest"}
	return view(t, r, Options{Format: "json"})
}

func merge(reports ...string) (*step.Result, error) {
	var names []string
	var files [][]byte
	for i, text := range reports {
		names, files = append(names, fmt.Sprintf("%c.json", 'a'+i)), append(files, []byte(text))
	}
	return Merge(names, files)
}

func TestMergedShardsEqualOneRun(t *testing.T) {
	dev, prod, qa := stageOf("dev", step.Same), scaledStage(), stageOf("qa", step.Same)
	prod.Differences[0].Fields = append(prod.Differences[0].Fields, changed("spec.big", int64(9007199254740993), int64(9007199254740992)))
	shards := []string{shard(t, 0, 3, qa, dev), "\ufeff" + shard(t, 1, 3), shard(t, 2, 3, prod)}
	for range 2 {
		merged, err := merge(shards...)
		if err != nil || merged.ExitStatus() != 1 {
			t.Fatalf("got %v: %v", merged, err)
		}
		for _, format := range []string{"text", "json", "markdown"} {
			got := view(t, merged, Options{Format: format})
			if got != view(t, resultOf("verify", 6, dev, prod, qa), Options{Format: format}) || !strings.Contains(got, "9007199254740993") {
				t.Errorf("got\n%s", got)
			}
		}
		slices.Reverse(shards)
	}
}

func TestMergeKeepsEveryFailure(t *testing.T) {
	same := view(t, resultOf("verify", 0, stageOf("dev", step.Same)), Options{Format: "json"})
	for other, want := range map[string]int{
		same: 0,
		view(t, examples()["not-started"], Options{Format: "json"}):  2,
		`{"command": "verify", "result": "differs", "stages": []}`:   1,
		`{"command": "verify", "result": "same", "error": "broken"}`: 2,
		strings.Replace(same, `  "result": "same",
      "changed"`, `  "result": "differs",
      "changed"`, 1): 1,
	} {
		if merged, err := merge(same, other); err != nil || merged.ExitStatus() != want {
			t.Errorf("got %v, %v for %s", merged, err, other)
		}
	}
}

func TestMergeRefuses(t *testing.T) {
	dev := stageOf("dev", step.Same)
	first, second := shard(t, 0, 2, dev), shard(t, 1, 2)
	notStarted := view(t, examples()["not-started"], Options{Format: "json"})
	for words, reports := range map[string][]string{
		"no report":                           nil,
		"missing shard 1/2; run":              {first},
		"report\nb.json: --out is missing":    {first, notStarted},
		"10/1000000000 and 999999989 more":    {shard(t, 0, 1e9)},
		"a.json and c.json are both shard 0/": {first, second, first},
		"b.json is one of 3":                  {first, shard(t, 1, 3)},
		"different lists of stages":           {first, strings.Replace(second, "digest", "other", 1)},
		"but c.json is not":                   {first, second, view(t, resultOf("verify", 0, dev), Options{Format: "json"})},
		"b.json is a report of drift":         {first, strings.Replace(second, "verify", "drift", 1)},
		"out of range":                        {shard(t, 2, 2)},
		"it is empty":                         {""},
		"it ends early":                       {first[:50]},
		"not JSON":                            {"warning: something\n" + first},
		"more after":                          {first + second},
		"names no command":                    {"{}"},
		"it has no stages":                    {`{"command": "verify", "result": "same"}`},
		"missing or unknown":                  {`{"command": "verify", "result": "same", "stages": [{"result": "fine"}]}`},
	} {
		if _, err := merge(reports...); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %q", err, words)
		}
	}
	if _, err := Merge([]string{"a", "a"}, [][]byte{[]byte(notStarted), []byte(notStarted)}); err == nil || !strings.Contains(err.Error(), "given twice") {
		t.Errorf("got %v", err)
	}
}

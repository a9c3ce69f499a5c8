package pipeline

import (
	"crypto/sha256"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/test/check"
)

// model is a render whose dependencies are known.
type model struct {
	inputs int
	words  []modelWord
	// fragile is an input on whose change the render fails, or -1.
	fragile int
	probes  int
}

// modelWord is one word of the output.
type modelWord struct {
	causes []int
	form   wordForm
}

type wordForm int

const (
	copied wordForm = iota
	hashed
	// oneDigit is too short for its text to say which of its causes changed.
	oneDigit
)

func digestOf(parts ...any) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, parts...)))[:16]
}

func (m *model) variations() []variation {
	variations := make([]variation, m.inputs)
	for i := range variations {
		text := digestOf("input", i)
		variations[i] = variation{text: text, varied: generated.Scramble(text)}
	}
	return variations
}

// attribute gives the causes that are found for each word.
func (m *model) attribute() (causes [][]int, reaches []reach) {
	all, indexOf := m.variations(), map[string]int{}
	for i, v := range all {
		indexOf[v.text] = i
	}
	reaches = attribute(func(chosen []variation) observation {
		changed := map[int]bool{}
		for _, v := range chosen {
			changed[indexOf[v.text]] = true
		}
		return m.observe(all, changed)
	}, all)
	causes = make([][]int, len(m.words))
	for i, r := range reaches {
		for e := range r.effects {
			causes[e.word] = append(causes[e.word], i)
		}
	}
	return causes, reaches
}

func (m *model) observe(all []variation, changed map[int]bool) observation {
	m.probes++
	seen := observation{effects: map[effect]sighting{}, failed: changed[m.fragile]}
	for i, word := range m.words {
		if seen.failed || !slices.ContainsFunc(word.causes, func(cause int) bool { return changed[cause] }) {
			continue
		}
		var moved sighting
		for _, cause := range word.causes {
			moved.text += all[cause].text
			if changed[cause] {
				moved.probed += all[cause].varied
			} else {
				moved.probed += all[cause].text
			}
		}
		switch word.form {
		case hashed:
			moved = sighting{text: digestOf(moved.text), probed: digestOf(moved.probed)}
		case oneDigit:
			moved = sighting{text: "0", probed: "1"}
		}
		seen.effects[effect{word: i}] = moved
	}
	return seen
}

func TestAttributeFindsExactlyTheTrueCauses(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		m := &model{inputs: 1 + random.IntN(40), fragile: -1}
		if random.IntN(4) == 0 {
			m.fragile = random.IntN(m.inputs)
		}
		for range random.IntN(2 * m.inputs) {
			causes := random.Perm(m.inputs)[:1+random.IntN(min(4, m.inputs))]
			m.words = append(m.words, modelWord{causes: causes, form: wordForm(random.IntN(3))})
		}
		found, reaches := m.attribute()
		for i, word := range m.words {
			// What a render that fails would have moved cannot be seen.
			want := slices.DeleteFunc(slices.Sorted(slices.Values(word.causes)), func(cause int) bool { return cause == m.fragile })
			check.Equal(t, fmt.Sprintf("seed %d: the causes of word %d", seed, i), fmt.Sprint(found[i]), fmt.Sprint(want))
		}
		for i, r := range reaches {
			check.Equal(t, fmt.Sprintf("seed %d: input %d fails the render", seed, i), r.failed, i == m.fragile)
		}
	}
}

func TestProbesGrowWithTheLogarithmOfTheInputs(t *testing.T) {
	for _, test := range []struct {
		name string
		form wordForm
		// draws is how many inputs in a row make up each word.
		draws   int
		fragile bool
		// most gives the limit for a number of halvings.
		most func(halvings int) int
	}{
		{"copies", copied, 1, false, func(int) int { return 1 }},
		{"hashes", hashed, 1, false, func(halvings int) int { return 1 + halvings }},
		{"short words", oneDigit, 1, false, func(halvings int) int { return 1 + 2*halvings }},
		{"words of three draws", hashed, 3, false, func(halvings int) int { return 1 + 3*halvings }},
		{"copies, and one that fails", copied, 1, true, func(halvings int) int { return 1 + 2*halvings }},
	} {
		for _, inputs := range []int{12, 120, 1200} {
			t.Run(fmt.Sprint(test.name, " of ", inputs), func(t *testing.T) {
				m := &model{inputs: inputs, fragile: -1}
				var all []int
				for i := range inputs {
					all = append(all, i)
				}
				for causes := range slices.Chunk(all, test.draws) {
					m.words = append(m.words, modelWord{causes: causes, form: test.form})
				}
				if test.fragile {
					m.inputs, m.fragile = inputs+1, inputs
				}
				found, _ := m.attribute()
				for i, word := range m.words {
					check.Equal(t, "causes", found[i], word.causes)
				}
				if most := test.most(bits.Len(uint(inputs))); m.probes > most {
					t.Fatalf("%d probes; want at most %d", m.probes, most)
				}
			})
		}
	}
}

func TestAnEffectThatNeedsTwoInputsAtOnceIsNotLost(t *testing.T) {
	for inputs := 2; inputs <= 12; inputs++ {
		all := (&model{inputs: inputs}).variations()
		for first := range inputs {
			for second := range first {
				reaches := attribute(func(chosen []variation) observation {
					has := func(i int) bool {
						return slices.ContainsFunc(chosen, func(v variation) bool { return v.text == all[i].text })
					}
					if has(first) && has(second) {
						return observation{effects: map[effect]sighting{{}: {text: "0", probed: "1"}}}
					}
					return observation{}
				}, all)
				blamed := slices.ContainsFunc(reaches, reach.movesWords)
				check.Equal(t, fmt.Sprintf("inputs %d and %d of %d", second, first, inputs), blamed, true)
			}
		}
	}
}

package splice

import (
	"errors"
	"math"
	"strings"

	"github.com/Masterminds/sprig/v3"

	"github.com/rendergate/rendergate/internal/source"
)

// ErrTooMuch refuses one call that would fill memory before anything could stop it.
var ErrTooMuch = errors.New("it asks for more than the limit of 256 MiB at once; lower the count, or look for a template that never ends")

const bytesPerNumber = 8

func within(count float64, bytesEach int) error {
	if math.Abs(count)*float64(bytesEach) > source.MaxOutput {
		return ErrTooMuch
	}
	return nil
}

func (callSite) Repeat(count int, text string) (string, error) {
	if err := within(float64(max(count, 0)), len(text)); err != nil {
		return "", err
	}
	return strings.Repeat(text, count), nil
}

func (s callSite) Until(count int) ([]int, error) {
	if count < 0 {
		return s.UntilStep(0, count, -1)
	}
	return s.UntilStep(0, count, 1)
}

func (callSite) UntilStep(start, stop, step int) ([]int, error) {
	if step == 0 {
		return []int{}, nil
	}
	count := max(0, math.Ceil((float64(stop)-float64(start))/float64(step)))
	if err := within(count, bytesPerNumber); err != nil {
		return nil, err
	}
	numbers := make([]int, int(count))
	for i := range numbers {
		numbers[i] = start + i*step
	}
	return numbers, nil
}

func (callSite) Seq(bounds ...int) (string, error) {
	if len(bounds) > 0 {
		count := float64(bounds[len(bounds)-1])
		if len(bounds) > 1 {
			count -= float64(bounds[0])
		}
		if len(bounds) == 3 && bounds[1] != 0 {
			count /= float64(bounds[1])
		}
		if err := within(count, bytesPerNumber); err != nil {
			return "", err
		}
	}
	seq, _ := sprig.TxtFuncMap()["seq"].(func(...int) string)
	return seq(bounds...), nil
}

package options

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// setText stores one value written as text; a list grows by it. Only values
// that cannot be secret are quoted in its errors.
func (o Option) setText(run *Run, text string) error {
	if len(o.Choices) > 0 && !slices.Contains(o.Choices, text) {
		return fmt.Errorf("must be %s%s", joinWords(o.Choices, "or"), suggestion(text, o.Choices))
	}
	switch field := o.field(run).(type) {
	case *string:
		*field = text
	case *[]string:
		*field = append(*field, text)
	case *bool:
		value, err := strconv.ParseBool(text)
		if err != nil {
			return errors.New("must be true or false")
		}
		*field = value
	case *int:
		value, err := strconv.Atoi(text)
		if err != nil || value < 0 {
			return errors.New("must be a whole number, 0 or more")
		}
		*field = value
	case *float64:
		value, err := strconv.ParseFloat(text, 64)
		if err != nil || value < 0 || math.IsNaN(value) || math.IsInf(value, 0) {
			return errors.New("must be a number, 0 or more")
		}
		*field = value
	case *time.Duration:
		value, err := time.ParseDuration(text)
		if err != nil || value < 0 {
			return errors.New("must be a duration with a unit, such as 90s or 5m")
		}
		*field = value
	}
	return nil
}

const unsetAdvice = "an expression refers to something that is not set; correct the expression, or leave the option out"

// texts gives a document's value as text, one item for each value of a list.
// It leaves out empty text, which is how pipelines say "not set".
func (o Option) texts(value any) ([]string, error) {
	var items []any
	switch list := value.(type) {
	case []any:
		items = list
	case []string:
		for _, item := range list {
			items = append(items, item)
		}
	default:
		text, err := o.text(value)
		if err != nil || text == "" {
			return nil, err
		}
		return []string{text}, nil
	}
	if o.Kind() != List {
		return nil, errors.New("takes one value, not a list")
	}
	var texts []string
	for _, item := range items {
		text, err := o.text(item)
		if err != nil {
			return nil, err
		}
		if text == "" {
			return nil, errors.New("has an empty item: " + unsetAdvice)
		}
		texts = append(texts, text)
	}
	return texts, nil
}

func (o Option) text(value any) (string, error) {
	isText := o.Kind() == String || o.Kind() == List
	switch value := value.(type) {
	case nil:
		return "", errors.New("is null: " + unsetAdvice)
	case string:
		if strings.Contains(value, "<nil>") {
			return "", errors.New("holds <nil>: " + unsetAdvice)
		}
		return value, nil
	case bool:
		if isText {
			return "", errors.New("arrived as true or false but must be text; put it in quotes, or in Kargo write ${{ quote(...) }}")
		}
		return strconv.FormatBool(value), nil
	case json.Number, int, int64, uint64, float64:
		if isText {
			return "", errors.New("arrived as a number, which loses digits (1.10 becomes 1.1); put it in quotes, or in Kargo write ${{ quote(...) }}")
		}
		return fmt.Sprint(value), nil
	case map[string]any:
		// Kargo parses any expression result that happens to be JSON, as these can be.
		if o.Key == "kubeconfig" || o.Key == "chartCredentials" {
			if len(value) == 0 {
				return "", errors.New("is an empty map: " + unsetAdvice)
			}
			if document, err := json.Marshal(value); err == nil {
				return string(document), nil
			}
		}
	}
	if o.Kind() == List && o.Value != "" {
		return "", fmt.Errorf("must be text of the form %s, or a list of such", o.Value)
	}
	if isText {
		return "", errors.New("must be text; put it in quotes")
	}
	return "", fmt.Errorf("must be one %s", o.Kind())
}

// joinWords gives "a, b or c".
func joinWords(words []string, conjunction string) string {
	last := len(words) - 1
	if last == 0 {
		return words[0]
	}
	return strings.Join(words[:last], ", ") + " " + conjunction + " " + words[last]
}

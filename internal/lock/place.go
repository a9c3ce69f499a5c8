package lock

import (
	"encoding/json"

	"github.com/rendergate/rendergate/internal/field"
	"github.com/rendergate/rendergate/internal/generated"
)

// Place is one word that a generated value put into a field. Format 1 has none.
type Place struct {
	Field string `json:"field"           yaml:"field"`
	Owner Text   `json:"owner,omitempty" yaml:"owner,omitempty"`
	// Holds names the part of the value that the word is. Any other word is in Text. With neither, it is not known.
	Holds    string `json:"holds,omitempty"    yaml:"holds,omitempty"`
	Text     Text   `json:"text,omitempty"     yaml:"text,omitempty"`
	Password bool   `json:"password,omitempty" yaml:"password,omitempty"`
	Idle     bool   `json:"idle,omitempty"     yaml:"idle,omitempty"`
}

// The values of Place.Holds.
const (
	holdsValue      = "value"
	holdsPrivateKey = "privateKey"
)

func writePlaces(value generated.Value) []Place {
	var places []Place
	for _, place := range value.Places {
		entry := Place{Field: place.Field, Owner: Text(place.Owner), Password: place.Password, Idle: place.Idle}
		switch place.Text {
		case "":
		case field.Normal(value.Text):
			entry.Holds = holdsValue
		case field.Normal(value.PrivateKey):
			entry.Holds = holdsPrivateKey
		default:
			entry.Text = Text(place.Text)
		}
		places = append(places, entry)
	}
	return places
}

func readPlaces(entries []Place, value generated.Value) []generated.Place {
	var places []generated.Place
	for _, entry := range entries {
		place := generated.Place{Field: entry.Field, Owner: string(entry.Owner), Text: string(entry.Text), Password: entry.Password, Idle: entry.Idle}
		switch entry.Holds {
		case holdsValue:
			place.Text = field.Normal(value.Text)
		case holdsPrivateKey:
			place.Text = field.Normal(value.PrivateKey)
		}
		places = append(places, place)
	}
	return places
}

// MarshalJSON writes base64, since a JSON string would change bytes that are not UTF-8.
func (t Text) MarshalJSON() ([]byte, error) { return json.Marshal([]byte(t)) }

// UnmarshalJSON reads what MarshalJSON wrote.
func (t *Text) UnmarshalJSON(data []byte) error {
	var raw []byte
	err := json.Unmarshal(data, &raw)
	*t = Text(raw)
	return err
}

package templates

import (
	"crypto/sha256"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/Masterminds/sprig/v3"

	"github.com/rendergate/rendergate/internal/generated"
)

// Varies reports whether a function's result comes from a render's hooks.
func Varies(function string) bool { return siteMethod(function) != "" }

// siteMethod names the method of callSite that stands in for a function whose result depends on
// where it is called, or gives "". Each method has its function's parameter types, so the same calls are valid.
func siteMethod(function string) string {
	switch function {
	case "date_in_zone":
		return "DateInZone"
	case "lookup", "randAlphaNum", "randAlpha", "randAscii", "randNumeric", "randBytes", "randInt", "uuidv4", "shuffle",
		"now", "ago", "date", "dateInZone", "htmlDate", "htmlDateInZone", "durationRound",
		"htpasswd", "bcrypt", "encryptAES", "genPrivateKey", "genCA", "genCAWithKey",
		"genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey":
		return strings.ToUpper(function[:1]) + function[1:]
	}
	return ""
}

func (s callSite) text(function string, args ...any) (string, error) {
	value, err := s.draw(function, args...)
	return value.Text, err
}

func (s callSite) RandAlphaNum(count int) (string, error)    { return s.text("randAlphaNum", count) }
func (s callSite) RandAlpha(count int) (string, error)       { return s.text("randAlpha", count) }
func (s callSite) RandAscii(count int) (string, error)       { return s.text("randAscii", count) } //nolint:staticcheck // Spelled as in Sprig.
func (s callSite) RandNumeric(count int) (string, error)     { return s.text("randNumeric", count) }
func (s callSite) RandBytes(count int) (string, error)       { return s.text("randBytes", count) }
func (s callSite) Uuidv4() (string, error)                   { return s.text("uuidv4") }
func (s callSite) Bcrypt(input string) (string, error)       { return s.text("bcrypt", input) }
func (s callSite) GenPrivateKey(kind string) (string, error) { return s.text("genPrivateKey", kind) }

func (s callSite) Htpasswd(user, password string) (string, error) {
	return s.text("htpasswd", user, password)
}

func (s callSite) EncryptAES(password, plain string) (string, error) {
	return s.text("encryptAES", password, plain)
}

func (s callSite) RandInt(low, high int) (int, error) {
	text, err := s.text("randInt", low, high)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(text)
}

// Shuffle spells out its algorithm, because a recorded seed must give the same
// order under every later version of Go.
func (s callSite) Shuffle(input string) (string, error) {
	seed, err := s.text("shuffle", input)
	random := rand.NewChaCha8(sha256.Sum256([]byte(seed)))
	characters := []rune(input)
	for count := uint64(len(characters)); count > 1; count-- {
		other := random.Uint64() % count
		characters[count-1], characters[other] = characters[other], characters[count-1]
	}
	return string(characters), err
}

func (s callSite) certificate(function string, args ...any) (any, error) {
	value, err := s.draw(function, args...)
	return value.ForTemplate(), err
}

func (s callSite) GenCA(name string, days int) (any, error) {
	return s.certificate("genCA", name, days)
}

func (s callSite) GenCAWithKey(name string, days int, key string) (any, error) {
	return s.certificate("genCAWithKey", name, days, key)
}

func (s callSite) GenSelfSignedCert(name string, ips, hosts []any, days int) (any, error) {
	return s.certificate("genSelfSignedCert", name, orEmpty(ips), orEmpty(hosts), days)
}

func (s callSite) GenSelfSignedCertWithKey(name string, ips, hosts []any, days int, key string) (any, error) {
	return s.certificate("genSelfSignedCertWithKey", name, orEmpty(ips), orEmpty(hosts), days, key)
}

func (s callSite) GenSignedCert(name string, ips, hosts []any, days int, ca any) (any, error) {
	return s.signed("genSignedCert", ca, []any{name, orEmpty(ips), orEmpty(hosts), days})
}

func (s callSite) GenSignedCertWithKey(name string, ips, hosts []any, days int, ca any, key string) (any, error) {
	return s.signed("genSignedCertWithKey", ca, []any{name, orEmpty(ips), orEmpty(hosts), days}, key)
}

func (s callSite) signed(function string, ca any, before []any, after ...any) (any, error) {
	signer, isCertificate := generated.PairOf(ca)
	if !isCertificate {
		return nil, errors.New("the CA is not a certificate")
	}
	return s.certificate(function, slices.Concat(before, []any{signer}, after)...)
}

// orEmpty keeps nil and an empty list from counting as different names.
func orEmpty(list []any) []any { return append([]any{}, list...) }

func (s callSite) Now() (time.Time, error) {
	text, err := s.text("now")
	if err != nil {
		return time.Time{}, err
	}
	return time.Parse(time.RFC3339Nano, text)
}

// moment reads a date as Sprig does, which takes anything unknown to mean now.
func (s callSite) moment(date any) (time.Time, error) {
	switch date := date.(type) {
	case time.Time:
		return date, nil
	case *time.Time:
		return *date, nil
	case int64:
		return time.Unix(date, 0), nil
	case int:
		return time.Unix(int64(date), 0), nil
	case int32:
		return time.Unix(int64(date), 0), nil
	}
	return s.Now()
}

func (s callSite) DateInZone(layout string, date any, zone string) (string, error) {
	moment, err := s.moment(date)
	location, unknown := time.LoadLocation(zone)
	if unknown != nil || zone == "Local" {
		location = time.UTC
	}
	return moment.In(location).Format(layout), err
}

func (s callSite) Date(layout string, date any) (string, error) {
	return s.DateInZone(layout, date, "UTC")
}
func (s callSite) HtmlDate(date any) (string, error) { return s.Date(time.DateOnly, date) } //nolint:staticcheck // Spelled as in Sprig.

func (s callSite) HtmlDateInZone(date any, zone string) (string, error) { //nolint:staticcheck // Spelled as in Sprig.
	return s.DateInZone(time.DateOnly, date, zone)
}

func (s callSite) since(date any) (time.Duration, error) {
	moment, err := s.moment(date)
	if err != nil {
		return 0, err
	}
	now, err := s.Now()
	return now.Sub(moment), err
}

func (s callSite) Ago(date any) (string, error) {
	elapsed, err := s.since(date)
	return elapsed.Round(time.Second).String(), err
}

func (s callSite) DurationRound(duration any) (string, error) {
	if moment, isTime := duration.(time.Time); isTime {
		elapsed, err := s.since(moment)
		if err != nil {
			return "", err
		}
		duration = int64(elapsed)
	}
	round, _ := sprig.TxtFuncMap()["durationRound"].(func(any) string)
	return round(duration), nil
}

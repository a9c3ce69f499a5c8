package step

import (
	"fmt"
	"io"
	"os"

	"github.com/rendergate/rendergate/internal/sealed"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/internal/source"
)

// secretsChoice reads the certificate once, so that all stages of a run get the same.
func secretsChoice(config Config) (secrets.Choice, error) {
	choice := secrets.Choice{Policy: config.Secrets, Recipients: config.AgeRecipient, CertificateFile: config.SealedCert}
	if config.SealedCert == "" {
		return choice, nil
	}
	var text []byte
	file, err := os.Open(config.SealedCert)
	if err == nil {
		defer func() { _ = file.Close() }()
		text, err = io.ReadAll(io.LimitReader(file, source.MaxConfig))
	}
	if err != nil {
		return choice, fmt.Errorf("--sealed-cert cannot be read: %w; %s", err, sealed.FetchAgain)
	}
	choice.Certificate = string(text)
	return choice, nil
}

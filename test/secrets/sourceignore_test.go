package secrets_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rendergate/rendergate/test/check"
)

func TestAnIgnoreFileAboveTheFolderCountsThroughALink(t *testing.T) {
	t.Parallel()
	for target, status := range map[string]int{"hides": 1, "harmless": 0, "missing": 1, "../outside": 1, ".sourceignore": 1} {
		a := newApp(t, files{"app.yaml": configMap("app", "a: b")})
		a.promote(0)
		check.NoError(t, os.Symlink(target, filepath.Join(a.Dir, ".sourceignore")))
		a.Commit("Link", files{"hides": out + "/*.yaml\n", "harmless": "*.md\n"})
		a.verify(status)
	}
}

func TestAFirstPromotionThatFluxWouldIgnoreIsRefused(t *testing.T) {
	t.Parallel()
	a := newApp(t, files{"app.yaml": configMap("app", "a: b")})
	a.Commit("Hide it from Flux", files{".sourceignore": "/" + out + "\n"})
	a.refuses().Says(".sourceignore tells Flux to leave out " + out + "/shop-configmap-app.yaml")
}

package stage

import "github.com/rendergate/rendergate/internal/lock"

// Renderer names the code that renders this stage, with the Helm that its source chooses.
func (s *Stage) Renderer() lock.Renderer {
	renderer := s.Request.Options.Renderer
	if s.Source.Helm != 0 {
		renderer.Helm = s.Source.Helm.String()
	}
	return renderer
}

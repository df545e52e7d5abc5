package shell

import (
	"math"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
)

type prompt struct{}

var promptSignals = []kernel.Signal{kernel.SIGINT, kernel.SIGQUIT, kernel.SIGTERM}

func (p *prompt) resetSignals()                  {}
func (s *shell) promptSign() string              { return "#" }
func (s *shell) readProfiles()                   {}
func (s *shell) history([]string) int            { return 0 }
func setReadMode(*kernel.Terminal, flags) func() { return func() {} }

func (s *shell) runStandardInput() {
	s.options[optionStdin] = true
	s.runInput(&input{line: 1, nextLine: func(bool) string {
		line, _, err := s.readLine(s.p.Context(), lineReader{file: s.p.Stdin, delimiter: '\n', limit: math.MaxInt})
		if err != nil {
			return string(line)
		}
		return string(line) + "\n"
	}})
}

package daemon

import (
	"errors"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

// Errno returns the number that Linux has for an error. Many servers print it before the error's text.
func Errno(err error) int {
	numbers := map[error]int{
		memfs.ErrNotPermitted:         1,
		memfs.ErrNotExist:             2,
		kernel.ErrNoProcess:           3,
		memfs.ErrPermission:           13,
		memfs.ErrExist:                17,
		memfs.ErrNotDir:               20,
		memfs.ErrIsDir:                21,
		kernel.ErrTooManyFiles:        24,
		memfs.ErrNoSpace:              28,
		memfs.ErrReadOnly:             30,
		memfs.ErrNameTooLong:          36,
		memfs.ErrLoop:                 40,
		kernel.ErrAddressInUse:        98,
		kernel.ErrAddressNotAvailable: 99,
		kernel.ErrTimedOut:            110,
		kernel.ErrRefused:             111,
		kernel.ErrNoRoute:             113,
	}
	for known, number := range numbers {
		if errors.Is(err, known) {
			return number
		}
	}
	const invalidArgument = 22
	return invalidArgument
}

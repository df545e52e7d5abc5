//go:build !linux

package cloud

import (
	"errors"
	"os"
)

func openGateway(*os.File) (stop func(), err error) { return func() {}, errors.ErrUnsupported }

package files

import (
	"errors"
	"io"
)

// A writeError is an error of the destination of a copy, and not of its source.
type writeError struct{ error }

func (e writeError) Error() string { return "write error: " + e.error.Error() }

// copyStream is io.Copy, but marks an error of the destination as a writeError.
func copyStream(to io.Writer, from io.Reader) error {
	buffer := make([]byte, 8<<10)
	for {
		n, readErr := from.Read(buffer)
		if n > 0 {
			if _, err := to.Write(buffer[:n]); err != nil {
				return writeError{err}
			}
		}
		if errors.Is(readErr, io.EOF) {
			return nil
		}
		if readErr != nil {
			return readErr
		}
	}
}

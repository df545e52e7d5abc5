// Package netio has the timeouts that both clients and proxies need.
package netio

import (
	"errors"
	"net"
	"time"
)

// IsTimeout reports whether a deadline has ended a call.
func IsTimeout(err error) bool {
	var netErr net.Error
	return errors.As(err, &netErr) && netErr.Timeout()
}

// An IdleReader fails if a connection stays silent for too long.
type IdleReader struct {
	Conn    net.Conn
	Timeout time.Duration
}

func (r IdleReader) Read(buffer []byte) (int, error) {
	_ = r.Conn.SetReadDeadline(time.Now().Add(r.Timeout))
	return r.Conn.Read(buffer)
}

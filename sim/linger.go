package sim

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"time"
)

// A simulated command can end before the client's first input, such as the size of its window, has arrived. If the
// connection were closed then, the API server would fail to forward that input. It would end the session, and lose
// the output that it has not forwarded yet. Web servers have the same problem, and call the solution a lingering close.

// lingerTimeout is how long a client has to close its side of the connection.
const lingerTimeout = 5 * time.Second

// A lingeringWriter is a response whose connection, once hijacked, has a lingering close.
type lingeringWriter struct{ http.ResponseWriter }

// Hijack implements http.Hijacker.
func (w lingeringWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffered, err := http.NewResponseController(w.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	return lingeringConn{conn}, buffered, nil
}

type lingeringConn struct{ net.Conn }

// Close ends the output at once. It then discards the client's input until the client has closed its side too.
func (c lingeringConn) Close() error {
	output, canHalfClose := c.Conn.(interface{ CloseWrite() error })
	if canHalfClose && output.CloseWrite() == nil && c.SetReadDeadline(time.Now().Add(lingerTimeout)) == nil {
		_, _ = io.Copy(io.Discard, c.Conn)
	}
	return c.Conn.Close()
}

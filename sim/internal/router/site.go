package router

import (
	"bufio"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/internal/local/simnet"
)

const sitePage = `<html><head><title>A simulated website</title></head>
<body>This page stands in for a website outside the cluster, which a simulated pod cannot reach.</body></html>
`

// serveSite is the last hop of a packet to [simnet.SiteIP]. It answers one HTTP request.
func serveSite(packet simnet.Packet) (simnet.Stream, error) {
	if packet.Protocol != simnet.TCP || packet.To.Port() != 80 {
		return nil, simnet.ErrOutside
	}
	client, server, err := simnet.Pair()
	if err != nil {
		return nil, simnet.ErrDropped
	}
	go func() {
		defer server.Close()
		_ = server.SetDeadline(time.Now().Add(time.Minute))
		request, err := http.ReadRequest(bufio.NewReader(io.LimitReader(server, 64<<10)))
		if err != nil {
			return
		}
		response := http.Response{
			Request:       request,
			StatusCode:    http.StatusOK,
			ProtoMajor:    1,
			ProtoMinor:    1,
			Close:         true,
			Header:        http.Header{"Content-Type": {"text/html"}},
			ContentLength: int64(len(sitePage)),
			Body:          io.NopCloser(strings.NewReader(sitePage)),
		}
		_ = response.Write(server) // the client may have gone
	}()
	return client, nil
}

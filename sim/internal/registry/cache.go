package registry

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/moby/sys/atomicwriter"
	"golang.org/x/sync/singleflight"
)

// How long an answer is used before the registry is asked again.
const (
	foundLifetime       = time.Minute      // a tag such as "latest" can move to another image
	failureLifetime     = 15 * time.Second // somebody may push the image, or fix its permissions
	unavailableLifetime = 2 * time.Minute  // for all images of the registry, so that pods start at once without a network
)

// A Client asks registries, and keeps their answers in a directory. All the nodes of a cluster share that directory.
type Client struct {
	CacheDir string

	requests singleflight.Group
}

// Lookup says whether an image exists. Its name must include the registry, and a tag or a digest. While a registry is
// unavailable, an image that it has had before is still found.
func (c *Client) Lookup(ctx context.Context, name string, credentials Credentials) (Answer, error) {
	// The credentials are part of the key, so a pod without the pull secret never gets the answer for a pod with it.
	key := fmt.Sprintf("%q", []string{name, credentials.Username, credentials.Password})
	// The pods of a Deployment share one request, which must continue if the first of them is deleted.
	result := c.requests.DoChan(key, func() (any, error) {
		return c.lookup(context.WithoutCancel(ctx), key, name, credentials), nil
	})
	select {
	case <-ctx.Done():
		return Answer{}, ctx.Err()
	case answer := <-result:
		return answer.Val.(Answer), nil
	}
}

func (c *Client) lookup(ctx context.Context, key, name string, credentials Credentials) Answer {
	earlier := c.read(key)
	if earlier.isFresh() {
		return earlier
	}
	host := registryOf(name)
	answer := c.read(host)
	if !answer.isFresh() {
		answer = ask(ctx, name, credentials, earlier)
		answer.Time = time.Now()
		if answer.Outcome == Unavailable {
			key = host
		}
		c.write(key, answer)
	}
	if answer.Outcome == Unavailable && earlier.Outcome == Found {
		return earlier
	}
	return answer
}

func (a Answer) isFresh() bool {
	lifetime := failureLifetime
	switch a.Outcome {
	case Found:
		lifetime = foundLifetime
	case Unavailable:
		lifetime = unavailableLifetime
	}
	return time.Since(a.Time).Abs() < lifetime // the clock may have been set back
}

func (c *Client) fileFor(key string) string {
	return filepath.Join(c.CacheDir, fmt.Sprintf("%x.json", sha256.Sum256([]byte(key))))
}

// read returns the zero value if the cache has no usable answer.
func (c *Client) read(key string) Answer {
	var answer Answer
	data, _ := os.ReadFile(c.fileFor(key))
	if json.Unmarshal(data, &answer) != nil {
		return Answer{}
	}
	return answer
}

// write ignores errors. Without a cache, the registry is only asked more often.
func (c *Client) write(key string, answer Answer) {
	data, _ := json.Marshal(answer)
	_ = os.MkdirAll(c.CacheDir, 0o700)
	_ = atomicwriter.WriteFile(c.fileFor(key), data, 0o600)
}

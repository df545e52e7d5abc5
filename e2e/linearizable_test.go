package e2e

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/anishathalye/porcupine"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	typed "k8s.io/client-go/kubernetes/typed/core/v1"
)

// Calls are linearizable if each can be given one instant between its start and its end, such that in that order they
// make sense to a server that does one thing at a time. That rules out lost writes, stale reads and missed conflicts.
//
// The calls here use ConfigMaps as registers. No value is written twice, so a value also stands for its resourceVersion.

// A registerCall is what a client asked for, and what it learned.
type registerCall struct {
	verb, name string
	value      string // written or read; "" if there is no such object
	expects    string // for an update: the value whose resourceVersion it carries
	fate       callFate
}

type callFate string

const (
	callDone    callFate = "done"
	callRefused callFate = "refused"
	callUnknown callFate = "no answer" // so it may take effect at any later time, or never
)

// after is the server that does one thing at a time. It reports whether it could have answered so, and its next value.
func (c registerCall) after(value string) (possible bool, next string) {
	allowed := value != ""
	switch c.verb {
	case "get", "list":
		return c.value == value, value
	case "create":
		allowed = value == ""
	case "update":
		allowed = value == c.expects
	}
	if allowed {
		return c.fate != callRefused, c.value
	}
	return c.fate != callDone, value
}

var registerModel = porcupine.Model{
	Init:              func() any { return "" },
	Step:              func(value, call, _ any) (bool, any) { return call.(registerCall).after(value.(string)) },
	DescribeOperation: func(call, _ any) string { return fmt.Sprint(call) },
}

// A callLog has the calls to each register.
type callLog struct {
	mu    sync.Mutex
	calls map[string][]porcupine.Operation
}

// callRegisters has four clients make random calls, all at the same moments, for as long as more says so.
func callRegisters(maps typed.ConfigMapInterface, seed uint64, beat time.Duration, more func(made int) bool) *callLog {
	log, began := &callLog{calls: map[string][]porcupine.Operation{}}, time.Now()
	var clients sync.WaitGroup
	for id := range 4 {
		clients.Go(func() {
			random, seen := rand.New(rand.NewPCG(seed, uint64(id))), map[string]*corev1.ConfigMap{}
			for made := 0; more(made); made++ {
				time.Sleep(beat - time.Since(began)%beat)
				verbs := []string{"get", "get", "list", "create", "create", "update", "update", "update", "patch", "delete"}
				call := registerCall{verb: verbs[random.IntN(len(verbs))], name: fmt.Sprint("register-", random.IntN(2))}
				start := int64(time.Since(began))
				if call.send(maps, fmt.Sprint(id, ".", made), seen) {
					log.add(id, call, start, int64(time.Since(began)))
				}
			}
		})
	}
	clients.Wait()
	return log
}

// send makes the call, and fills in the rest of it. It reports whether the call can tell anything about the server.
func (c *registerCall) send(maps typed.ConfigMapInterface, fresh string, seen map[string]*corev1.ConfigMap) bool {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if c.verb == "update" && seen[c.name] == nil {
		c.verb = "get"
	}
	got, err := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: c.name}, Data: map[string]string{"value": fresh}}, error(nil)
	switch c.value = fresh; c.verb {
	case "get", "list":
		got, err = c.read(ctx, maps)
	case "create":
		got, err = maps.Create(ctx, got, metav1.CreateOptions{})
	case "update":
		got.ResourceVersion, c.expects = seen[c.name].ResourceVersion, seen[c.name].Data["value"]
		got, err = maps.Update(ctx, got, metav1.UpdateOptions{})
	case "patch":
		got, err = maps.Patch(ctx, c.name, types.MergePatchType, fmt.Appendf(nil, `{"data":{"value":%q}}`, fresh), metav1.PatchOptions{})
	case "delete":
		c.value, got, err = "", nil, maps.Delete(ctx, c.name, metav1.DeleteOptions{})
	}
	switch {
	case err == nil:
		c.fate, seen[c.name] = callDone, got
	case apierrors.IsNotFound(err) || apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err):
		c.fate = callRefused
	default:
		c.fate = callUnknown
		return c.verb != "get" && c.verb != "list" && !errors.Is(err, syscall.ECONNREFUSED)
	}
	return true
}

func (c *registerCall) read(ctx context.Context, maps typed.ConfigMapInterface) (got *corev1.ConfigMap, err error) {
	if c.value = ""; c.verb == "get" {
		got, err = maps.Get(ctx, c.name, metav1.GetOptions{})
	} else {
		var list *corev1.ConfigMapList
		if list, err = maps.List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + c.name}); err == nil && len(list.Items) > 0 {
			got = &list.Items[0]
		}
	}
	if err == nil && got != nil {
		c.value = got.Data["value"]
	}
	return got, err
}

func (l *callLog) add(client int, call registerCall, start, end int64) {
	if call.fate == callUnknown {
		end = math.MaxInt64
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.calls[call.name] = append(l.calls[call.name], porcupine.Operation{ClientId: client, Input: call, Call: start, Return: end})
}

// check asks porcupine for an order, and wants every acknowledged write in etcd's history, even one that nobody read.
// It draws the calls that have no order as a page in a folder.
func (l *callLog) check(stored []registerEvent, folder string) (err error) {
	written := map[string]bool{}
	for _, event := range stored {
		written[event.value] = true
	}
	for name, calls := range l.calls {
		// A write that had no answer and left no trace did not happen, and would only make the search longer.
		calls = slices.DeleteFunc(slices.Clone(calls), func(op porcupine.Operation) bool {
			call := op.Input.(registerCall)
			return call.fate == callUnknown && call.verb != "delete" && !written[call.value]
		})
		if result, info := porcupine.CheckOperationsVerbose(registerModel, calls, patience); result != porcupine.Ok {
			page := folder + "/" + name + ".html"
			err = errors.Join(err, fmt.Errorf("the calls to %s are not linearizable (%s): see %s", name, result, page),
				porcupine.VisualizePath(registerModel, info, page))
		}
		for _, op := range calls {
			if call := op.Input.(registerCall); call.fate == callDone && call.value != "" && !written[call.value] {
				err = errors.Join(err, fmt.Errorf("an acknowledged value is not in etcd's history: %v", call))
			}
		}
	}
	return err
}

// count returns how many calls there were, and how many of them got no answer.
func (l *callLog) count() (all, unknown int) {
	for _, calls := range l.calls {
		for _, op := range calls {
			if all++; op.Input.(registerCall).fate == callUnknown {
				unknown++
			}
		}
	}
	return all, unknown
}
